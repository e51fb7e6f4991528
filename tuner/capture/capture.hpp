// A capture as plain values: real launches of one kernel, with all that a replay in another process needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <map>
#include "core/captured_data.hpp"
#include "core/element.hpp"
#include "core/trial.hpp"

namespace autotune {

/// Memory is stored in chunks of this size, each in a file that is named by its hash. Whatever a kernel
/// leaves alone, or two launches share, is then stored once.
inline constexpr std::uint64_t chunk_bytes = std::uint64_t{8} << 20U;

/// What stands between `<<<` and `>>>`.
struct Shape {
  Dims grid;
  Dims block;
  std::int64_t shared_bytes = 0;

  bool operator==(const Shape&) const = default;
};

Shape shape_of(const Launch& launch);

/// "256", or "dim3(16, 16)".
std::string as_code(const Dims& dims);

/// "<<<4096, 256>>>", or "<<<dim3(8, 8), dim3(16, 16), 1024>>>".
std::string to_string(const Shape& shape);

/// One allocation, one of the module's variables, or one CUDA array.
struct CapturedRegion {
  AddressRange range;    // The address of an array is its handle.
  std::string variable;  // It is the mangled name of a variable, and otherwise empty.
  std::optional<ArrayShape> array;
  bool is_on_host = false;
  bool is_pointed_to = false;  // Other memory holds its address, so a replay cannot move it.
  bool holds_pointers = false;
  std::vector<std::string> before;  // These are the hashes of its chunks.
  std::vector<std::string> after;   // It is empty if the program made no launch.

  bool operator==(const CapturedRegion&) const = default;

  [[nodiscard]] bool is_allocation() const { return variable.empty() && !array; }
  [[nodiscard]] bool has_changed() const { return !after.empty() && after != before; }
};

/// A return address in the program's stack.
struct StackFrame {
  std::string binary;
  std::uint64_t offset = 0;
};

struct CapturedLaunch {
  Shape shape;
  Dims cluster;  // It is set only if the launch asks for one.
  bool is_cooperative = false;
  int carveout = -1;
  std::vector<std::string> arguments;  // the bytes of each
  std::vector<CapturedRegion> regions;
  std::vector<TextureObject> textures;             // Each `buffer` indexes the regions.
  std::map<std::uint64_t, Element> array_types{};  // The key is an array's address. Python knows these types.
  std::int64_t number = 1;                         // The kernel's first launch in its process is 1.
  double time_us = 0;                              // It is by the host's clock, and so a little too long.
  std::string site;                                // such as "app.cu:12" or "train.py:40"
  std::vector<StackFrame> stack;                   // It stands in for the site until the program has ended.

  [[nodiscard]] std::uint64_t bytes() const;
  [[nodiscard]] bool changes_memory() const;
  /// The allocation or the variable that holds `address`, or else the one that ends there.
  [[nodiscard]] std::optional<std::size_t> region_at(std::uint64_t address) const;
};

/// An address among a launch's arguments.
struct ArgumentPointer {
  std::size_t argument = 0;
  std::size_t offset = 0;
  std::uint64_t address = 0;
};

/// Every aligned word of the arguments that is large enough to be an address.
std::vector<ArgumentPointer> possible_pointers(const std::vector<std::string>& arguments);

struct Capture {
  std::filesystem::path folder;
  std::string symbol;  // mangled
  GpuModel gpu;
  std::string program;
  /// The hashes of the code as the program gave it to the driver. The first is what runs. With -rdc, the
  /// others are the files that it was linked from, which have the PTX. A cubin may be followed by its PTX.
  std::vector<std::string> code;
  std::vector<CapturedLaunch> launches;  // The first is timed, and the others are checked.

  /// If this is set, the caller will launch the winner with the function that it has. That keeps its launch
  /// bounds, and allows this much dynamic shared memory.
  std::optional<std::int64_t> function_shared_limit{};

  /// The kernel's name without its namespaces and template arguments. It is always an identifier.
  [[nodiscard]] std::string name() const;
  /// The hashes of all the files that it uses.
  [[nodiscard]] std::set<std::string> chunks() const;
  [[nodiscard]] std::filesystem::path file_of(const std::string& chunk) const {
    return folder / "data" / chunk;
  }
  /// Says where part of a region's `before` or `after` is stored.
  [[nodiscard]] StoredBytes stored(const std::vector<std::string>& chunks, std::uint64_t offset,
                                   std::uint64_t bytes) const;
};

}  // namespace autotune
