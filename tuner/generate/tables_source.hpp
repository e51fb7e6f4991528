#pragma once

#include <string>
#include <string_view>

#include "lookup/tables.hpp"

namespace autotune {

/// C++ that defines the constexpr detail::Kernel `name`, and all that it points to.
std::string source_of(const Tables& tables, const std::string& name);

/// A string literal that holds `text`, whatever is in it.
std::string string_literal(std::string_view text);

std::string integer_literal(std::int64_t value);

}  // namespace autotune
