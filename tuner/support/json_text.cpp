#include "support/json_text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>

#include "support/errors.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// These two return the last character of the string or the comment at `start`, or a place past the end if it
/// is open.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  std::size_t end = start + 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return end;
}

std::size_t end_of_comment(std::string_view text, std::size_t start) {
  if (text.substr(start).starts_with("/*")) return std::min(text.find("*/", start + 2), text.size()) + 1;
  std::size_t end = start;
  while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
  return end;
}

}  // namespace

std::string to_utf8(std::string bytes, const std::string& origin) {
  // JSON starts with a byte-order mark or with ASCII, so its first two bytes show the encoding.
  const bool is_big_endian = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  const bool is_little_endian = bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0');
  if (bytes.size() < 2 || (!is_big_endian && !is_little_endian)) return bytes;

  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) throw BadInput("{} is not valid JSON: it is not valid UTF-16; save it as UTF-8", origin);
  text.resize(text.size() - room);
  return text;
}

std::vector<std::size_t> require_within_limits(std::string_view text, const std::string& origin,
                                               std::uint64_t max_bytes) {
  if (text.size() > max_bytes)
    throw BadInput("{} has {} bytes, and the limit for such a file is {}", origin, text.size(),
                   format_bytes(max_bytes));
  const std::uint64_t max_values = max_bytes / 8;
  std::uint64_t values = 0;
  std::array<std::size_t, max_json_depth + 1> commas{};  // It counts those of each open list or object.
  std::size_t depth = 0;
  std::vector<std::size_t> trailing_commas;
  std::size_t last_comma = 0;  // It is 0 unless the last token was a comma that follows a value.
  bool is_after_value = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '/') i = end_of_comment(text, i);
    if (c == '/' || c == ' ' || c == '\n' || c == '\r' || c == '\t') continue;
    if (c == '"') i = end_of_string(text, i);
    const bool opens = c == '[' || c == '{';
    if (c == ']' || c == '}') {
      if (last_comma > 0) trailing_commas.push_back(last_comma);
      depth -= std::min<std::size_t>(depth, 1);
    }
    last_comma = c == ',' && is_after_value ? i : 0;
    is_after_value = !opens && c != ',';

    // The parser would take a NUL for the end of the file.
    if (c == '\0' && depth == 0)
      throw BadInput("{} is not valid JSON: it has a NUL byte; save it as UTF-8", origin);
    if (is_after_value) continue;
    if (opens && depth == max_json_depth)
      throw BadInput("{} nests deeper than the limit of {}", origin, max_json_depth);
    if (opens) commas[++depth] = 0;
    if (!opens && ++commas[depth] > max_json_members)
      throw BadInput("{} has a list or an object of more than the limit of {} items", origin,
                     max_json_members);
    if (++values > max_values)
      throw BadInput("{} has more than {} values, the limit for such a file", origin, max_values);
  }
  return trailing_commas;
}

}  // namespace autotune
