#include "core/values.hpp"

#include <algorithm>
#include <charconv>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
std::optional<std::int64_t> value_of(const Values& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &NamedValue::name);
  return found == values.end() ? std::nullopt : std::optional(found->value);
}

std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), &NamedValue::name);
  return names;
}

std::string to_string(const Values& values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  return text;
}

Values parse_size(std::string_view text) {
  if (text.find('=') == std::string_view::npos && text.find_first_of("x,") != std::string_view::npos) {
    throw BadInput(
        "'{}' is not a size: write one number, as 1000000 or 16M, or name each value, as in w=1920,h=1080",
        text);
  }
  if (text.find('=') == std::string_view::npos) return {{"", parse_count(text)}};
  Values size;
  for (const std::string& part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    const std::string name(trim(std::string_view(part).substr(0, equals)));
    if (equals == std::string::npos || !is_identifier(name)) {
      throw BadInput("'{}' is not a size: name each value, as in w=1920,h=1080", text);
    }
    if (value_of(size, name)) throw BadInput("the size '{}' gives {} twice", text, name);
    size.push_back({name, parse_count(part.substr(equals + 1))});
  }
  return size;
}

Budget parse_budget(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  double amount = 0;
  const auto [unit, error] = std::from_chars(lower.data(), lower.data() + lower.size(), amount);
  const std::string_view suffix = trim(unit);
  if (error == std::errc() && amount > 0 && amount < 1e9 && (suffix == "s" || suffix == "min")) {
    return {0, amount * (suffix == "s" ? 1 : 60)};
  }
  // "5m" could be five minutes or five million configs.
  const std::int64_t configs = lower.ends_with('m') ? 0 : try_parse_count(lower).value_or(0);
  if (configs == 0)
    throw BadInput("'{}' is not a budget: write a count of configs, as 200, or a time, as 30s or 5min", text);
  return {configs, 0};
}

}  // namespace autotune
