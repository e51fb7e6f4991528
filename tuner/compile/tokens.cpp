#include "compile/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "support/text.hpp"

namespace autotune {
namespace {

bool is_word_char(char c) { return is_identifier_char(c) || c == '$'; }

/// Returns the length of `text` through the first `end` at or after `start`, or its whole length.
std::size_t through(std::string_view text, std::string_view end, std::size_t start) {
  const std::size_t at = text.find(end, start);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

std::size_t literal_length(std::string_view text) {
  std::size_t i = 1;
  while (i < text.size() && text[i] != text.front() && text[i] != '\n') i += text[i] == '\\' ? 2 : 1;
  return i < text.size() && text[i] == text.front() ? i + 1 : 1;  // A lone quote: `#error can't`.
}

std::size_t word_length(std::string_view text) {
  const bool is_number = text.front() >= '0' && text.front() <= '9';
  std::size_t length = 1;
  while (length < text.size() && (is_word_char(text[length]) || (is_number && text[length] == '\'')))
    ++length;
  if (text[length - 1] != 'R' || length > 3 || !text.substr(length).starts_with('"')) return length;
  const std::size_t open = through(text, "(", length);
  return through(text, fmt::format("){}\"", text.substr(length + 1, std::max(open, length + 2) - length - 2)),
                 open);
}

}  // namespace

std::vector<std::string_view> tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  bool in_directive = false;
  while (!text.empty()) {
    const char c = text.front();
    std::size_t length = 1;
    bool keep = false;
    if (c == '\n') {
      keep = std::exchange(in_directive, false);
    } else if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
      length = through(text, "\n", 0);
    } else if (text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
    } else if (text.starts_with("/*")) {
      length = through(text, "*/", 2);
    } else if (c != ' ' && c != '\t' && c != '\r') {
      keep = true;
      in_directive = in_directive || c == '#';
      if (c == '"' || c == '\'') length = literal_length(text);
      if (is_word_char(c)) length = word_length(text);
      if (text.starts_with("::")) length = 2;
    }
    if (keep) tokens.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  if (in_directive) tokens.emplace_back("\n");
  return tokens;
}

}  // namespace autotune
