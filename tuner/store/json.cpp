#include "store/json.hpp"

#include <algorithm>
#include <vector>

#include "model/errors.hpp"
#include "system/files.hpp"

namespace autotune {
namespace {

/// Beyond ASCII, the result spells each code unit as a JSON escape, which the parser turns into UTF-8.
std::string from_utf16(std::string_view bytes, bool little_endian) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const unsigned unit = static_cast<unsigned char>(bytes[i + (little_endian ? 1 : 0)]) * 256U +
                          static_cast<unsigned char>(bytes[i + (little_endian ? 0 : 1)]);
    if (unit < 128) {
      text += static_cast<char>(unit);
    } else if (i > 0 || unit != 0xfeff) {
      text += fmt::format("\\u{:04x}", unit);
    }
  }
  return text;
}

/// Overwrites them with spaces, so that errors keep their line and column.
void blank_trailing_commas(std::string& text) {
  std::size_t comma = std::string::npos;
  bool after_value = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == ' ' || c == '\n' || c == '\r' || c == '\t') continue;
    if (c == '/') {
      const bool is_block = text[i + 1] == '*';
      i = std::min(text.find(is_block ? "*/" : "\n", i + 2), text.size()) + (is_block ? 1 : 0);
      continue;
    }
    if ((c == ']' || c == '}') && comma != std::string::npos) text[comma] = ' ';
    comma = c == ',' && after_value ? i : std::string::npos;
    after_value = c != '[' && c != '{' && c != ',';
    if (c != '"') continue;
    for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
  }
}

/// The library's own builder lets a repeated key win silently, and is quadratic in an ordered object's size.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  explicit Builder(const std::string& origin) : origin_(origin) {}

  Json take() { return std::move(values_.at(0)); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_array(std::size_t /*count*/) override { return open(); }
  bool start_object(std::size_t /*count*/) override { return open(); }
  bool key(std::string& name) override {
    keys_.push_back(name);
    return true;
  }

  bool end_array() override {
    const auto first = values_.begin() + starts_.back();
    return close(Json::array_t(std::move_iterator(first), std::move_iterator(values_.end())));
  }

  bool end_object() override {
    const std::ptrdiff_t count = std::ssize(values_) - starts_.back();
    const auto first_key = keys_.end() - count;
    Json::object_t object;
    object.reserve(static_cast<std::size_t>(count));
    for (std::ptrdiff_t i = 0; i < count; ++i)
      object.emplace_back(first_key[i], std::move(values_.end()[i - count]));
    std::sort(first_key, keys_.end());
    if (const auto twin = std::adjacent_find(first_key, keys_.end()); twin != keys_.end()) {
      throw BadInput("{}: the key \"{}\" appears twice in one object; keep one", origin_, *twin);
    }
    keys_.erase(first_key, keys_.end());
    return close(std::move(object));
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view what = error.what();
    throw BadInput("{} is not valid JSON: {:.300}", origin_, what.substr(what.find("] ") + 2));
  }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }
  bool open() {
    if (starts_.size() == max_json_depth)
      throw BadInput("{} nests deeper than the limit of {}", origin_, max_json_depth);
    starts_.push_back(std::ssize(values_));
    return true;
  }
  bool close(Json container) {
    values_.erase(values_.begin() + starts_.back(), values_.end());
    starts_.pop_back();
    return add(std::move(container));
  }

  const std::string& origin_;
  std::vector<Json> values_;  // the members so far of every open container
  std::vector<std::string> keys_;
  std::vector<std::ptrdiff_t> starts_;
};

std::string spell(const Json& scalar) { return scalar.dump(-1, ' ', false, Json::error_handler_t::replace); }

bool holds_records(const Json& value) {
  return value.is_structured() && std::ranges::any_of(value, [&](const Json& member) {
           return (value.is_array() && member.is_object()) || holds_records(member);
         });
}

/// An `indent` of -1 writes one line.
std::string format(const Json& value, int indent) {
  constexpr std::size_t longest_line = 200;
  if (!value.is_structured() || value.empty()) return spell(value);
  if (indent > 0 && !holds_records(value)) {
    if (std::string line = format(value, -1); line.size() <= longest_line) return line;
  }
  const auto line_break = [&](int extra) {
    return indent < 0 ? "" : '\n' + std::string(indent + extra, ' ');
  };
  std::string text = value.is_object() ? "{" : "[";
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (member != value.begin()) text += indent < 0 ? ", " : ",";
    text += line_break(2);
    if (value.is_object()) text += spell(member.key()) + ": ";
    text += format(*member, indent < 0 ? -1 : indent + 2);
  }
  return text + line_break(0) + (value.is_object() ? '}' : ']');
}

}  // namespace

Json parse_json(std::string text, const std::string& origin) {
  if (text.size() >= 2) {
    const bool little_endian = text.starts_with("\xff\xfe") || (text[0] != '\0' && text[1] == '\0');
    const bool big_endian = text.starts_with("\xfe\xff") || (text[0] == '\0' && text[1] != '\0');
    if (little_endian || big_endian) text = from_utf16(text, little_endian);
  }
  blank_trailing_commas(text);
  Builder builder(origin);
  Json::sax_parse(text, &builder, Json::input_format_t::json, true, true);
  return builder.take();
}

Json read_json(const std::filesystem::path& path, std::uint64_t max_bytes) {
  return parse_json(read_file(path, max_bytes), path.string());
}

std::string format_json(const Json& value) { return format(value, 0) + '\n'; }

}  // namespace autotune
