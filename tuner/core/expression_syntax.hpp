// Parses the part of Python's expressions that specs and T1 descriptions use, into a tree. Formulas compiles
// such a tree for a spec, and interop/ evaluates or translates it for T1. Nothing here can reach an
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

struct SyntaxNode {
  enum class Kind : std::uint8_t {
    constant,     // `value`; a number also has its `text`, and only that if Python could not read it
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
  std::vector<SyntaxNode> operands;
  Json value;
  std::size_t depth = 1;
  std::size_t terms = 1;

  /// The variables that it reads and no loop of its own binds.
  [[nodiscard]] std::set<std::string> free_names() const;
};

/// Chained comparisons become `and`, and comprehensions become loops. Throws BadInput, also for a tree that
/// is too deep or too large to walk.
SyntaxNode parse_expression(std::string_view text);

}  // namespace autotune
