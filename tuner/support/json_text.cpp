#include "support/json_text.hpp"

#include <algorithm>

namespace autotune {
namespace {

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  unsigned trailing = 1 + static_cast<unsigned>(code >= 0x800) + static_cast<unsigned>(code >= 0x10000);
  text += static_cast<char>(0xff80U >> trailing | code >> 6 * trailing);
  while (trailing-- > 0) text += static_cast<char>(0x80U | (code >> 6 * trailing & 0x3fU));
}

/// Half of a surrogate pair, or of a unit, comes out as bytes that the parser refuses.
std::string from_utf16(std::string_view bytes, bool little_endian) {
  const auto unit_at = [&](std::size_t i) -> char32_t {
    if (i + 1 >= bytes.size()) return 0xfffd;
    return static_cast<unsigned char>(bytes[i + (little_endian ? 1 : 0)]) * 256U +
           static_cast<unsigned char>(bytes[i + (little_endian ? 0 : 1)]);
  };
  std::string text;
  text.reserve(bytes.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    char32_t code = unit_at(i);
    if (code >> 10U == 0xd800U >> 10U && unit_at(i + 2) >> 10U == 0xdc00U >> 10U) {
      i += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U | (unit_at(i) & 0x3ffU));
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

// With no mark, the first character tells: in JSON it is ASCII.
std::string to_utf8(std::string bytes) {
  if (bytes.size() < 2) return bytes;
  const bool little_endian = bytes.starts_with("\xff\xfe") || (bytes[0] != '\0' && bytes[1] == '\0');
  const bool big_endian = bytes.starts_with("\xfe\xff") || (bytes[0] == '\0' && bytes[1] != '\0');
  if (little_endian || big_endian) return from_utf16(bytes, little_endian);
  return bytes;
}

void blank_trailing_commas(std::string& text) {
  std::size_t comma = std::string::npos;
  bool after_value = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == ' ' || c == '\n' || c == '\r' || c == '\t') continue;
    if (c == '/') {
      i = end_of_comment(text, i);
      continue;
    }
    if ((c == ']' || c == '}') && comma != std::string::npos) text[comma] = ' ';
    comma = c == ',' && after_value ? i : std::string::npos;
    after_value = c != '[' && c != '{' && c != ',';
    if (c == '"') i = end_of_string(text, i);
  }
}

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

}  // namespace autotune
