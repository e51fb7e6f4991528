#include "core/values.hpp"

#include <algorithm>
#include <charconv>

#include "core/element.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {

bool is_built_in_name(std::string_view text) {
  constexpr std::string_view keywords =
      "bool char short int long signed unsigned float double void true false";
  return !text.empty() && std::ranges::all_of(split(text, ' '), [&](const std::string& word) {
    return is_identifier(word) && mentions(keywords, word);
  });
}

NamedValue with_cpp_name(std::string parameter, const std::string& cpp_name) {
  constexpr std::size_t longest = 200;
  std::string_view rest = cpp_name;
  for (std::size_t end = 0;
       (end = rest.find("::")) != std::string_view::npos && is_identifier(rest.substr(0, end));)
    rest.remove_prefix(end + 2);
  if (cpp_name.size() > longest || (!is_identifier(rest) && !is_built_in_name(cpp_name))) {
    throw BadInput(
        "'{:.100}' is not the name of a type or a constant; write one such as size_t or Layout::rows, and "
        "give anything else a name with `using` or `constexpr`",
        cpp_name);
  }
  constexpr int hex_digits = 12;
  return {std::move(parameter), std::stoll(hash(cpp_name).substr(0, hex_digits), nullptr, 16), cpp_name};
}

bool is_narrower_integer(const NamedValue& value, const NamedValue& other) {
  const auto highest = [](std::string_view name) {
    const std::optional<Element> element = parse_element(name.substr(name.rfind(':') + 1));
    return element ? info(*element).highest : 0;
  };
  return highest(value.cpp_name) > 0 && highest(value.cpp_name) < highest(other.cpp_name);
}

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
  for (const NamedValue& value : values)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", value.name, value.text());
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
