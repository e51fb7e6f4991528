#include "support/field.hpp"

#include <algorithm>
#include <cmath>

#include "support/counts.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// The way from `from` down to `target`, as ".sizes[2].n".
std::optional<std::string> path_to(const Json& from, const Json* target) {
  if (&from == target) return "";
  if (!from.is_structured()) return std::nullopt;
  std::size_t index = 0;
  for (auto member = from.begin(); member != from.end(); ++member, ++index) {
    if (const auto rest = path_to(*member, target)) {
      return from.is_object() ? fmt::format(".{:.100}{}", member.key(), *rest)
                              : fmt::format("[{}]{}", index, *rest);
    }
  }
  return std::nullopt;
}

}  // namespace

void Field::refuse(std::string_view why) const {
  std::string path = path_to(*root_->document, value_).value_or("");
  if (path.starts_with('.')) path.erase(0, 1);
  throw BadInput("{:.5000}: {}{}{:.5000}", root_->origin, path, path.empty() ? "" : ": ", why);
}

void Field::expect(bool holds, std::string_view what) const {
  if (holds) return;
  const std::string found =
      value_->is_structured() ? fmt::format("an {}", value_->type_name()) : format_json(*value_);
  fail("expected {}, and found {:.80}", what, trim(found));
}

Field Field::child(const Json& value, const std::string* key) const {
  Field field = *this;
  field.value_ = &value;
  field.key_ = key;
  return field;
}

const std::string& Field::key() const {
  static const std::string none;
  return key_ != nullptr ? *key_ : none;
}

const std::string& Field::name() const {
  if (!is_identifier(key()))
    fail("a name has only letters, digits and underscores, and starts with no digit");
  return key();
}

std::optional<Field> Field::find(const std::string& key) const {
  expect(value_->is_object(), "an object");
  const auto found = value_->find(key);
  return found == value_->end() ? std::nullopt : std::optional(child(*found, &found.key()));
}

Field Field::at(const std::string& key) const {
  if (auto field = find(key)) return *field;
  fail("the key \"{}\" is missing; add it", key);
}

void Field::allow(std::initializer_list<std::string_view> keys) const {
  for (const Field& field : members()) {
    if (std::ranges::find(keys, field.key()) != keys.end()) continue;
    fail("unknown key \"{:.100}\"; {}", field.key(), suggest(field.key(), {keys.begin(), keys.end()}));
  }
}

std::vector<Field> Field::members() const {
  expect(value_->is_object(), "an object");
  if (value_->size() > max_items) fail("it has more than the limit of {} keys", max_items);
  std::vector<Field> fields;
  fields.reserve(value_->size());
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>())
    fields.push_back(child(value, &key));
  return fields;
}

std::vector<Field> Field::items() const {
  if (!value_->is_array()) return {*this};
  if (value_->size() > max_items) fail("it has more than the limit of {} items", max_items);
  std::vector<Field> fields;
  fields.reserve(value_->size());
  for (const Json& item : *value_) fields.push_back(child(item, nullptr));
  return fields;
}

std::vector<Field> Field::items(const std::string& key) const {
  const auto field = find(key);
  return field ? field->items() : std::vector<Field>();
}

std::string Field::text() const {
  expect(value_->is_string(), "a string");
  std::string text = *value_;
  if (text.find('\0') != std::string::npos) fail("remove the NUL character");
  return text;
}

std::vector<std::string> Field::texts(const std::string& key) const {
  std::vector<std::string> texts;
  for (const Field& item : items(key)) texts.push_back(item.text());
  return texts;
}

std::string Field::identifier() const {
  expect(is_identifier(text()), "a name of letters, digits and underscores");
  return text();
}

std::int64_t Field::integer(std::int64_t lowest, std::int64_t highest) const {
  std::int64_t value = 0;
  if (value_->is_string()) {
    value = blame([&] { return parse_count(value_->get_ref<const std::string&>()); });
  } else if (value_->is_number_float()) {
    expect(std::trunc(number()) == number() && std::abs(number()) <= 0x1p53,
           "a whole number, up to 2^53 if it has an exponent");
    value = static_cast<std::int64_t>(number());
  } else {
    expect(value_->is_number_integer(), "a whole number");
    expect(!value_->is_number_unsigned() || value_->get<std::uint64_t>() <= INT64_MAX, "a number below 2^63");
    value = *value_;
  }
  if (value < lowest || value > highest) {
    expect(false, highest == INT64_MAX ? fmt::format("{} or more", lowest)
                                       : fmt::format("{} to {}", lowest, highest));
  }
  return value;
}

double Field::number() const {
  expect(value_->is_number(), "a number");
  return *value_;
}

bool Field::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return *value_;
}

bool Field::flag(const std::string& key) const {
  const auto field = find(key);
  return field && field->boolean();
}

void require_version(const Json& document, const std::string& origin, int newest) {
  const auto field = Field(document, origin).find("format_version");
  if (const std::int64_t version = field ? field->integer(1) : 1; version > newest) {
    throw NewerFormat("{} has format_version {}, and autotune {} reads up to {}; update autotune", origin,
                      version, AUTOTUNE_VERSION, newest);
  }
}

void require_safe_to_overwrite(const std::filesystem::path& file, int newest) {
  if (!is_file(file)) return;
  Json document;
  const auto is_profile = [&] {
    return document.contains("gpu") && document.contains("kernels") && document["kernels"].is_object();
  };
  try {
    document = read_json(file, max_shard_bytes);
    if (!is_profile()) require_version(document, file, newest);
  } catch (const NewerFormat&) {
    throw;
  } catch (const BadInput&) {
    if (document.is_null() && file.extension() == ".json" && !std::filesystem::is_empty(file)) {
      throw BadInput(
          "{} may be a damaged profile or spec, which this would replace; name another file, or delete that "
          "one first",
          file.string());
    }
  }
  if (is_profile() || (document.contains("kernel") && document.contains("source"))) {
    throw BadInput("{} is a {}, which this would replace; name another file, or delete that one first",
                   file.string(), is_profile() ? "profile" : "spec");
  }
}

}  // namespace autotune
