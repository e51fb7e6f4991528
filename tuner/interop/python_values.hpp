#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "core/expression_syntax.hpp"

namespace autotune {

using PythonVariables = std::map<std::string, Json>;

inline constexpr std::size_t max_python_list = 65536;

/// Evaluates `node` as Python would, to a 64-bit integer, a float, a bool, a string or a list. Time and
/// memory are bounded. Throws BadInput.
Json python_value(const SyntaxNode& node, const PythonVariables& variables = {});

/// Whether Python would take the value as true.
bool python_truth(const Json& value);

}  // namespace autotune
