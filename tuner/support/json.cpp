#include "support/json.hpp"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/json_text.hpp"
#include "support/limits.hpp"

namespace autotune {
namespace {

/// Finds a repeated key, or returns `last`. Most objects are small, so it searches those without a set.
auto repeated(std::vector<std::string>::iterator first, std::vector<std::string>::iterator last) {
  std::unordered_set<std::string_view> seen;
  return std::find_if(first, last, [&](const std::string& key) {
    return last - first <= 16 ? std::count(first, last, key) > 1 : !seen.insert(key).second;
  });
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
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_array(std::size_t /*count*/) override { return open(false); }
  bool start_object(std::size_t /*count*/) override { return open(true); }
  bool key(std::string& name) override {
    keys_.push_back(name);
    return true;
  }

  bool end_array() override {
    const auto first = values_.begin() + open_.back().first_value;
    return close(Json::array_t(std::move_iterator(first), std::move_iterator(values_.end())));
  }

  bool end_object() override {
    const std::ptrdiff_t count = std::ssize(values_) - open_.back().first_value;
    const auto first_key = keys_.end() - count;
    Json::object_t object;
    object.reserve(static_cast<std::size_t>(count));
    for (std::ptrdiff_t i = 0; i < count; ++i)
      object.emplace_back(first_key[i], std::move(values_.end()[i - count]));
    if (const auto twin = repeated(first_key, keys_.end()); twin != keys_.end()) {
      throw BadInput("{}: {}the key \"{:.100}\" appears twice in one object; keep one", origin_, place(),
                     *twin);
    }
    keys_.erase(first_key, keys_.end());
    return close(std::move(object));
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view what = error.what();
    const bool is_misencoded = what.find("ill-formed UTF-8") != std::string_view::npos;
    throw BadInput("{} is not valid JSON: {:.300}{}", origin_, what.substr(what.find("] ") + 2, 1200),
                   is_misencoded ? "; save it as UTF-8" : "");
  }

 private:
  struct Open {
    std::ptrdiff_t first_value;
    std::size_t first_key;
    bool is_object;
  };

  /// "args[1]: ", for the innermost open container.
  [[nodiscard]] std::string place() const {
    std::string path;
    for (std::size_t i = 1; i < open_.size(); ++i) {
      path += open_[i - 1].is_object
                  ? fmt::format("{}{:.100}", i > 1 ? "." : "", keys_[open_[i].first_key - 1])
                  : fmt::format("[{}]", open_[i].first_value - open_[i - 1].first_value);
    }
    return path.empty() ? path : path + ": ";
  }
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }
  bool open(bool is_object) {
    open_.push_back({std::ssize(values_), keys_.size(), is_object});
    return true;
  }
  bool close(Json container) {
    values_.erase(values_.begin() + open_.back().first_value, values_.end());
    open_.pop_back();
    return add(std::move(container));
  }

  const std::string& origin_;
  std::vector<Json> values_;  // the members so far of every open container
  std::vector<std::string> keys_;
  std::vector<Open> open_;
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

Json parse_within(std::string text, const std::string& origin, std::uint64_t max_bytes) {
  text = to_utf8(std::move(text), origin);
  // Spaces take the place of trailing commas, so that errors keep their line and column.
  for (const std::size_t comma : require_within_limits(text, origin, max_bytes)) text[comma] = ' ';
  Builder builder(origin);
  Json::sax_parse(text, &builder, Json::input_format_t::json, true, true);
  return builder.take();
}

}  // namespace

Json parse_json(std::string text, const std::string& origin) {
  return parse_within(std::move(text), origin, max_shard_bytes);
}

Json read_json(const std::filesystem::path& path, std::uint64_t max_bytes) {
  return parse_within(read_file(path, max_bytes), path.string(), max_bytes);
}

std::string format_json(const Json& value) { return format(value, 0) + '\n'; }

}  // namespace autotune
