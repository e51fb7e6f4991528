#include "analysis/ptx_lexer.hpp"

#include <algorithm>
#include <charconv>

namespace autotune::analysis {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}

constexpr bool is_word_character(char c) { return starts_name(c) || is_digit(c) || c == '.'; }

/// The length of `text` up to and including the first `end` after its opening, or all of it.
std::size_t length_through(std::string_view text, std::size_t opening, std::string_view end) {
  const std::size_t at = text.find(end, opening);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

std::size_t token_length(std::string_view text) {
  if (text.front() == '"') return length_through(text, 1, "\"");
  std::size_t length = 0;
  while (length < text.size()) {
    if (is_word_character(text[length])) {
      ++length;
    } else if (text[length] == ':' && length > 0 && text.substr(length).starts_with("::")) {
      length += 2;  // It is part of a modifier such as `.shared::cta`.
    } else {
      break;
    }
  }
  return std::max<std::size_t>(length, 1);
}

}  // namespace

void PtxLexer::advance() {
  while (!rest_.empty()) {
    const char c = rest_.front();
    std::size_t skipped = 0;
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n') skipped = 1;
    if (c == '/' && rest_.starts_with("//")) skipped = std::min(rest_.find('\n'), rest_.size());
    if (c == '/' && rest_.starts_with("/*")) skipped = length_through(rest_, 2, "*/");
    if (skipped == 0) break;
    rest_.remove_prefix(skipped);
  }
  token_ = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
  rest_.remove_prefix(token_.size());
}

std::string_view PtxLexer::take() {
  const std::string_view taken = token_;
  advance();
  return taken;
}

bool PtxLexer::take_if(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void PtxLexer::skip_past(std::string_view end) {
  for (std::size_t depth = 0; !at_end();) {
    const std::string_view token = take();
    if (depth == 0 && token == end) return;
    if (token == "{") ++depth;
    if (token == "}" && depth > 0) --depth;
  }
}

bool is_ptx_name(std::string_view token) { return !token.empty() && starts_name(token.front()); }

std::optional<std::uint64_t> ptx_number(std::string_view token) {
  if (token.empty() || !is_digit(token.front())) return std::nullopt;
  if (token.ends_with('U')) token.remove_suffix(1);
  int base = token.front() == '0' ? 8 : 10;
  if (token.size() > 2 && token.front() == '0' && !is_digit(token[1])) {
    if (std::string_view("xXfFdDbB").find(token[1]) == std::string_view::npos) return std::nullopt;
    base = token[1] == 'b' || token[1] == 'B' ? 2 : 16;
    token.remove_prefix(2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value, base);
  return error == std::errc() && end == token.data() + token.size() ? std::optional(value) : std::nullopt;
}

}  // namespace autotune::analysis
