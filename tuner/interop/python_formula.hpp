// Translates a Python expression into a spec's expression, which has no lists, strings or fractions.
#pragma once

#include <map>
#include <string>

#include "interop/python_values.hpp"

namespace autotune {

struct PythonScope {
  /// An integer that is known only at a launch.
  struct Unknown {
    std::string name;  // in the spec
    bool is_positive = false;
  };

  std::map<std::string, Unknown> unknowns;
  PythonVariables constants;
};

/// Returns an expression that is 0 exactly where `node` is false, or "0" or "1" if that depends on no
/// unknown. `/` and floats become exact fractions. Throws BadInput.
std::string condition_formula(const SyntaxNode& node, const PythonScope& scope);

/// Returns an expression for `int(node)`. Throws BadInput.
std::string integer_formula(const SyntaxNode& node, const PythonScope& scope);

}  // namespace autotune
