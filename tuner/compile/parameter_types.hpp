// The types of a kernel's parameters as the compiler laid them out, from the DWARF of a cubin built with -G.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/element.hpp"

namespace autotune {

/// A number or a pointer within a parameter. A struct, a vector or an array has one for each that it holds.
struct ScalarField {
  std::string name;  // It is a path such as "gain.x" or "weights[2]", and is empty for a whole parameter.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_pointer = false;
  /// It is the type of a number. For a pointer, it is the one type that the target is made of, if there is
  /// one.
  std::optional<Element> element;
  bool points_to_const = false;
};

/// The fields of each parameter, by offset. A union counts as its first member, and a bit-field as its
/// storage. Throws BadInput if the cubin does not describe the kernel.
std::vector<std::vector<ScalarField>> read_parameter_fields(std::string_view cubin, const std::string& entry);

}  // namespace autotune
