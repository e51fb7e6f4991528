// What the parts of the spec reader share.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "core/spec.hpp"
#include "support/field.hpp"

namespace autotune {

struct SpecContext {
  std::filesystem::path folder;
  std::uint64_t* written_out;  // the bytes that the spec comes to so far, over all its variants
  std::map<std::string, std::string> substitutions;  // of the variant
  std::optional<Formulas> formulas;                  // once the sizes and parameters are known

  /// An expression's text with the variant's values in it, and what it reads.
  struct Expression {
    std::string text;
    bool reads_axes = false;
    bool reads_launch = false;    // the block, the grid, the GPU or a parameter
    std::string tuning_variable;  // one that it reads, if any
  };

  [[nodiscard]] Expression expression(const Field& field, const Spec& spec);
  [[nodiscard]] DataType type(const Field& field) const;
  /// C++ with the variant's values in it.
  [[nodiscard]] std::string code(const Field& field, std::string_view text) const;
  /// The absolute path of a file that exists.
  [[nodiscard]] std::string file(const Field& field) const;
  /// The same, of an .npy file.
  [[nodiscard]] std::string array_file(const Field& field, Element element) const;
  /// Adds `bytes` to the spec's expanded size, which is limited because variants multiply it.
  void write_out(const Field& field, std::uint64_t bytes) const;
};

/// The number that a string such as "16M" spells. Such a string means just what the number does.
std::optional<std::int64_t> spelt_number(const Field& field);

/// The members of an object that names sizes or parameters.
std::vector<Field> variables_in(const Field& field);

/// A number, or a string such as "inf", "nan" or "1e-3". It is empty for any other string.
std::optional<double> real_of(const Field& field);
/// The bits of a constant, as that type.
std::uint64_t bits_of(const Field& field, Element element);

/// Adds the buffer that an argument or a symbol describes to the spec, and returns its index. The fields of
/// an array of structs follow it. `access` is the default.
std::size_t read_buffer(const Field& field, const std::string& name, Access access, SpecContext& context,
                        Spec& spec);

/// "args" and "symbols": fills in the spec's arguments, buffers and limits.
void read_arguments(const Field& root, SpecContext& context, Spec& spec);

/// Lists the kernels that race, as the spec's first parameter. It adds nothing if there is only one.
void read_alternatives(const Field& root, const SpecContext& context, Spec& spec);
/// Reads "params" and "macros".
void read_parameters(const Field& root, Spec& spec);
/// Reads how the sizes and a config become a launch.
void read_rule(const Field& root, SpecContext& context, Spec& spec);
/// Reads the rest of the search space, and "baseline". The spec's rule must have been read already.
void read_space(const Field& root, Spec& spec);

}  // namespace autotune
