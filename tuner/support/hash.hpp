#pragma once

#include <string>
#include <string_view>

namespace autotune {

/// XXH3, as 16 hex digits.
std::string hash(std::string_view bytes);

}  // namespace autotune
