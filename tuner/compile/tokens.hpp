#pragma once

#include <string_view>
#include <vector>

namespace autotune {

/// C++ or PTX as views into its text: words, literals, `::` and single marks, with no comments.
/// A preprocessor directive starts with "#" and ends with "\n"; other line ends are dropped.
std::vector<std::string_view> tokenize(std::string_view text);

}  // namespace autotune
