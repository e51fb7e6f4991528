#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/captured_data.hpp"
#include "core/element.hpp"
#include "core/launch_rule.hpp"
#include "core/parameter.hpp"
#include "core/trial.hpp"

namespace autotune {

enum class Access : std::uint8_t { in, inout, out, scratch };

/// What a buffer holds before each launch. If `random` or `range` data also has a `file` or is `recorded`,
/// that real data is the usual kind, and values are made up only for the other kinds and for other lengths.
struct Data {
  enum class Kind : std::uint8_t { random, poison, fill, range, file, offsets };
  Kind kind = Kind::random;
  std::uint64_t bits = 0;  // of the fill
  double low = 0;
  double high = 0;  // It is also the last of the `offsets`.
  std::string file;
  StoredBytes recorded{};  // It takes the place of `file` in a capture.

  bool operator==(const Data&) const = default;
};

struct Check {
  std::optional<double> rtol;
  std::optional<double> atol;
  std::string expect;  // an .npy file
  bool by_sum = false;
  bool is_exact = false;  // The element type is a guess, so only equal bits agree.
  bool follows_spread =
      false;                  // If the baseline's own outputs vary by more, the tolerance widens to fit them.
  bool is_unordered = false;  // The same elements may come in any order.

  bool operator==(const Check&) const = default;
};

/// How a texture or a surface sees a buffer. The members are those of cudaTextureDesc.
struct TextureSettings {
  std::vector<std::string> shape;  // It has an expression for each side of a CUDA array, or none if linear.
  bool is_layered = false;
  bool has_surface = false;
  bool interpolates = false;
  bool has_normalized_coordinates = false;
  bool reads_normalized_floats = false;
  int address_mode = 1;  // It is a cudaTextureAddressMode, by default clamp.

  bool operator==(const TextureSettings&) const = default;
};

/// In an array of structs, each field is a buffer of its own, with its own type, data and check. Another
/// buffer holds the bytes that the kernel sees. The fields are copied into that before a launch, and back
/// after it.
struct FieldPlace {
  std::size_t array = 0;  // It indexes the buffer of bytes, which comes before its fields.
  std::uint64_t offset = 0;

  bool operator==(const FieldPlace&) const = default;
};

/// Device memory: an argument's, or a `__constant__` or `__device__` variable.
struct Buffer {
  std::string name;
  Element element = Element::float32;
  std::string count;  // an expression
  Access access = Access::inout;
  Data data;
  /// These are expressions for Data::low and Data::high, where they depend on the size.
  std::array<std::string, 2> range;
  Check check;
  bool is_symbol = false;
  std::optional<CapturedMemory> captured{};
  std::int64_t lanes = 1;          // `count` counts items of this many elements, such as a float3's three.
  std::uint64_t struct_bytes = 0;  // If it is not 0, the items are structs of this size.
  std::optional<FieldPlace> field{};
  TextureSettings texture{};
  std::optional<ArrayShape> array{};  // A workload has this if the kernel sees a CUDA array.
  std::uint64_t misalignment = 0;     // The buffer starts this many bytes after a multiple of 256.

  [[nodiscard]] std::int64_t elements_per_item() const {
    return struct_bytes > 0 ? static_cast<std::int64_t>(struct_bytes) : lanes;
  }
  [[nodiscard]] bool is_written() const { return access != Access::in; }
  [[nodiscard]] bool is_compared() const { return access == Access::out || access == Access::inout; }

  bool operator==(const Buffer&) const = default;
};

/// A parameter of the kernel, or a field of one.
struct Argument {
  enum class Kind : std::uint8_t { bytes, expression, pointer, texture, structure, surface };
  Kind kind = Kind::bytes;
  std::string name;
  std::optional<Element> element;  // of a scalar
  std::string value;               // the bytes, or the expression
  std::size_t buffer = 0;          // pointer, texture, surface: an index into Spec::buffers
  std::uint64_t offset = 0;        // pointer: bytes into the buffer
  std::vector<Argument> fields;
  bool packed = false;  // the fields follow each other with no padding
  /// A scalar's value may be named, as "Mode::fast". Resolving the spec then fills in `value`, and lists the
  /// values of all that enum's names.
  std::string enumerator{};
  std::vector<std::int64_t> enum_values{};
  std::optional<DataType> target_type{};  // Resolving the spec gives this to each pointer in a struct.

  [[nodiscard]] bool is_null() const {
    return kind == Kind::bytes && !element && value == std::string(sizeof(void*), '\0');
  }
};

struct OtherSource;

struct CompileOptions {
  std::vector<std::string> flags;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
  /// With -rdc, the build's other CUDA files and the options of each.
  std::vector<OtherSource> other_sources;
  std::vector<std::string> read_from;  // the files that they came from
  bool is_from_build = false;  // They hold a build system's whole command, so nothing about it is a guess.

  /// Adds `more` after these, as if it came later on the command line.
  void append(const CompileOptions& more);
};

struct OtherSource {
  std::string source;
  CompileOptions options;
};

/// A place where a spec says "?". The Spec holds a placeholder there, so it must not be tuned.
struct OpenField {
  std::string what;  // such as "the count of 'x'"
  std::string flag;  // the command-line flag that fills it
  bool is_of_launch = false;
};

/// The parameter that picks one of a spec's alternatives. Its values are named after their kernels.
inline constexpr std::string_view kernel_parameter = "kernel";

/// Says how to tune one kernel: its source, arguments, sizes, launch rule, search space and baseline. It is a
/// plain value, with the variant substituted and the defaults filled in. parse_spec reads it from JSON.
///
/// A parsed spec lacks what only the compiled kernel shows, such as launch bounds and struct layouts.
/// SourceKernel::resolve returns a copy that has them, and tuning needs that copy.
struct Spec {
  std::string name;  // "scale", or "scale.half" for a variant
  std::string source;
  std::string kernel;
  /// If several kernels race, this has each, by its value of the parameter `kernel_parameter`.
  std::map<std::int64_t, std::string> alternatives;
  CompileOptions options;
  std::vector<std::string> link;  // other files, which define what the kernel uses

  std::vector<Values> sizes;  // each with the same names, axes first
  std::vector<Argument> arguments;
  std::vector<Buffer> buffers;
  std::vector<TextureObject> textures;  // Only a capture has any.
  LaunchRule rule;

  // The search space. An empty list takes the default.
  std::array<std::vector<std::int64_t>, 3> block;
  std::vector<std::int64_t> waves;
  std::vector<std::int64_t> carveout;
  std::vector<std::int64_t> max_registers;
  std::vector<Parameter> params;  // These are the spec's own "params" and "macros".
  std::vector<std::string> where;
  std::int64_t max_shared_bytes = 0;
  Budget budget;

  int block_rank = 1;  // the dimensions of a block
  KernelConfig baseline;
  bool baseline_block_given = false;
  bool baseline_is_guess = false;  // The user has not confirmed it, so it must agree with another block.
  std::vector<OpenField> open_fields;
  /// It describes a real launch. The baseline is then a fact, and the arguments suit this one size alone.
  bool is_captured = false;

  /// The arguments, symbols and checks in a canonical form, for fingerprints.
  std::string signature;

  /// Completes a size from the command line with values from the spec's first size. Throws BadInput.
  [[nodiscard]] Values complete(const Values& size) const;
  [[nodiscard]] bool can_cap_grid() const { return rule.counts_threads && rule.extent.size() == 1; }
  /// Whether the value of a parameter or a side of the block decides which function is launched.
  [[nodiscard]] bool picks_function(std::string_view variable) const;
  /// The C++ name of the function that a config launches, with its template arguments.
  [[nodiscard]] std::string function_name(const KernelConfig& config) const;
  /// The size variables that are not axes.
  [[nodiscard]] std::vector<std::string> tuning_variables() const;
  /// Whether an expression uses one of those, so that a lookup cannot evaluate it.
  [[nodiscard]] bool uses_tuning_variable(const std::string& expression) const;
};

}  // namespace autotune
