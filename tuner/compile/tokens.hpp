#pragma once

#include <string_view>
#include <vector>

namespace autotune {

/// Splits C++ or PTX into words, literals, `::` and single punctuation marks, and drops comments. The tokens
/// point into `text`. A preprocessor directive starts with "#" and ends with "\n"; other line ends are
/// dropped.
std::vector<std::string_view> tokenize(std::string_view text);

}  // namespace autotune
