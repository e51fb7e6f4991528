// The part of Python's expressions that T1 descriptions use, as a tree. Nothing here can reach an
// interpreter.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/json.hpp"

namespace autotune {

struct PythonNode {
  enum class Kind : std::uint8_t {
    constant,     // `value`
    name,         // `text`
    list,         // of the operands; also a tuple or a set
    loop,         // the second operand's lists, joined, for each `text` in the first
    call,         // of the function `text`
    subscript,    // the first operand, at the second
    operation,    // `text`, of one operand or two
    conditional,  // the second operand if the first, else the third
  };

  Kind kind = Kind::constant;
  std::string text;
  std::vector<PythonNode> operands;
  Json value;
  std::size_t depth = 1;
  std::size_t terms = 1;

  /// The variables that it reads and no loop of its own binds.
  [[nodiscard]] std::set<std::string> free_names() const;
};

/// Chained comparisons become `and`, and comprehensions become loops. Throws BadInput, also for a tree that
/// is too deep or too large to walk.
PythonNode parse_python(std::string_view text);

}  // namespace autotune
