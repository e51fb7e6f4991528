#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/lookup/tables.hpp"

namespace autotune {

/// Returns C++ that defines the constexpr detail::Kernel named "tables", and its parts. `last_params`
/// are C++ expressions that replace each choice's last parameters.
std::string source_of(const Tables& tables, const std::vector<std::string>& last_params = {});

/// Escapes any `text` as a C++ string literal.
std::string string_literal(std::string_view text);

std::string integer_literal(std::int64_t value);

}  // namespace autotune
