#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

namespace autotune {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

bool is_identifier_char(char c) {
  return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_identifier_char);
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::vector<std::string> split_arguments(std::string_view text) {
  std::vector<std::string> parts;
  if (trim(text).empty()) return parts;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (std::string_view("(<[{").find(text[i]) != std::string_view::npos) ++depth;
    if (std::string_view(")>]}").find(text[i]) != std::string_view::npos) --depth;
    if (text[i] != ',' || depth != 0) continue;
    parts.emplace_back(trim(text.substr(start, i - start)));
    start = i + 1;
  }
  parts.emplace_back(trim(text.substr(start)));
  return parts;
}

std::string replace_identifiers(std::string_view text,
                                const std::function<std::string(std::string_view)>& replacement) {
  std::string result;
  for (std::size_t i = 0; i < text.size();) {
    std::size_t end = i;
    while (end < text.size() && is_identifier_char(text[end])) ++end;
    const std::string_view word = text.substr(i, std::max<std::size_t>(end - i, 1));
    result += is_identifier(word) ? replacement(word) : std::string(word);
    i += word.size();
  }
  return result;
}

bool mentions(std::string_view text, std::string_view identifier) {
  if (!is_identifier(identifier)) return false;
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && is_identifier_char(text[end])) ++end;
    if (text.substr(start, end - start) == identifier) return true;
  }
  return false;
}

std::string unqualified_name(std::string_view function) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  if (const std::size_t at = function.substr(0, function.find('<')).rfind(unnamed);
      at != std::string_view::npos) {
    function.remove_prefix(at + unnamed.size());
  }
  function = trim(function.substr(0, function.find_first_of("<(")));
  return std::string(function.substr(function.find_last_of(": ") + 1));
}

std::string suggest(std::string_view wrong, const std::vector<std::string>& choices) {
  if (choices.empty()) return "there are none";
  constexpr std::size_t longest_compared = 100;
  constexpr std::size_t most_compared = 10000;  // an error must not take long
  const std::string needle = lower_case(wrong.substr(0, longest_compared));
  std::size_t least = std::min(std::max<std::size_t>(2, needle.size() / 3) + 1, needle.size());
  const std::string* closest = nullptr;
  for (const std::string& choice : std::span(choices).first(std::min(choices.size(), most_compared))) {
    const std::size_t distance =
        edit_distance(needle, lower_case(std::string_view(choice).substr(0, longest_compared)));
    if (distance >= least) continue;
    least = distance;
    closest = &choice;
  }
  if (closest != nullptr) return fmt::format("did you mean '{}'?", *closest);
  const auto shown = static_cast<std::ptrdiff_t>(std::min<std::size_t>(choices.size(), 40));
  return fmt::format("choose from {}{}", fmt::join(choices.begin(), choices.begin() + shown, ", "),
                     shown < std::ssize(choices) ? ", ..." : "");
}

std::string to_string(const Dims& dims) {
  if (dims.z != 1) return fmt::format("{}x{}x{}", dims.x, dims.y, dims.z);
  return dims.y != 1 ? fmt::format("{}x{}", dims.x, dims.y) : std::to_string(dims.x);
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.4g} {}", value, units.at(unit));
}

}  // namespace autotune
