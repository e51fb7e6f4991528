#include "cli/overrides.hpp"

#include <span>

#include "spec/open_fields.hpp"
#include "spec/spec_context.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

struct Assignment {
  std::vector<std::string> path;
  Json value;
};

Assignment parse_assignment(const std::string& text, const char* flag, const char* example) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw BadInput("{0} {1} assigns nothing; write it as {0} {2}", flag, text, example);
  const std::string value = text.substr(equals + 1);
  const bool is_json = Json::accept(value) || value.starts_with('[') || value.starts_with('{');
  return {split(text.substr(0, equals), '.'),
          is_json ? parse_json(value, fmt::format("{} {}", flag, text)) : Json(value)};
}

void assign(Json& object, std::span<const std::string> path, const Json& value) {
  if (!object.is_object()) object = Json::object();
  if (path.size() > 1) {
    assign(object[path.front()], path.subspan(1), value);
  } else if (value.is_null()) {
    object.erase(path.front());
  } else {
    object[path.front()] = value;
  }
}

/// Drops the keys that cannot be used together with `key`.
void make_room(Json& object, const std::string& key) {
  for (const std::string_view rivals : {"threads grid", "fill range file offsets",
                                        "value count shape alias null", "value alias null fields"}) {
    if (!mentions(rivals, key)) continue;
    for (const std::string& rival : split(rivals, ' ')) {
      if (rival != key) object.erase(rival);
    }
  }
  if (!mentions("value alias null fields", key)) return;
  for (const char* of_buffer : {"access", "fill", "range", "file", "offsets", "texture", "surface"})
    object.erase(of_buffer);
  // An array of structs has "fields", and is still a pointer.
  if (key != "fields") object.erase("misalignment");
}

/// Finds an argument in a list, and adds the names of those before it to `names`.
Json* find_in(Json& parent, const char* list, const std::string& name, std::vector<std::string>& names) {
  if (!parent.contains(list) || !parent[list].is_array()) return nullptr;
  std::size_t position = 0;
  for (Json& argument : parent[list]) {
    const bool is_named = argument.contains("name") && argument["name"].is_string();
    ++position;
    names.push_back(is_named ? argument["name"].get<std::string>() : fmt::format("arg{}", position));
    if (names.back() == name) return &argument;
  }
  return nullptr;
}

/// Follows the start of `path` to an argument or to a field of one, and leaves the rest in `path`. Also tells
/// whether that is a buffer, as a field of an array of structs is.
std::pair<Json*, bool> find_argument(Json& spec, std::vector<std::string>& path) {
  const auto has_length = [](const Json* json) { return json->contains("count") || json->contains("shape"); };
  std::vector<std::string> names;
  Json* argument = find_in(spec, "args", path.front(), names);
  if (argument == nullptr) argument = find_in(spec, "symbols", path.front(), names);
  if (argument == nullptr)
    throw BadInput("--arg: there is no argument '{}'; {}", path.front(), suggest(path.front(), names));
  bool is_buffer = has_length(argument);
  for (path.erase(path.begin()); !path.empty(); path.erase(path.begin())) {
    Json* field = find_in(*argument, "fields", path.front(), names);
    if (field == nullptr) break;
    argument = field;
    is_buffer = is_buffer || has_length(argument);
  }
  return {argument, is_buffer};
}

/// The sizes in which a variable is open.
std::vector<Json*> sizes_open_in(Json& spec, const std::string& variable) {
  std::vector<Json*> sizes;
  if (!spec.contains("sizes")) return sizes;
  for (Json& size : spec["sizes"]) {
    if (size.contains(variable) && is_open(size[variable])) sizes.push_back(&size);
  }
  return sizes;
}

/// Writes an expression in place of a variable, in every formula under `json`.
void substitute(Json& json, const std::string& variable, const std::string& expression,
                bool is_formula = false) {
  if (json.is_string() && is_formula) {
    const bool needs_brackets = json != variable && !is_identifier(expression);
    json = replace_identifiers(json.get<std::string>(), [&](std::string_view name) {
      if (name != variable) return std::string(name);
      return needs_brackets ? '(' + expression + ')' : expression;
    });
  }
  if (!json.is_structured()) return;
  for (const auto& [key, member] : json.items())
    substitute(member, variable, expression,
               json.is_array()
                   ? is_formula
                   : mentions("value count shape offsets range threads grid shared_bytes where", key));
}

/// An argument that takes an open size gives that size its value, because counts may depend on it too.
bool fill_open_size(Json& spec, const Json& argument, const Json& value) {
  if (!argument.contains("value") || !argument["value"].is_string()) return false;
  const std::string variable = argument["value"];
  const std::vector<Json*> sizes = sizes_open_in(spec, variable);
  if (sizes.empty()) return false;
  const Field field(value, "--arg");
  if (value.is_string() ? spelt_number(field).has_value() : field.integer() >= 0) {
    for (Json* size : sizes) (*size)[variable] = value;
    return true;
  }
  // A size must be a non-negative number, so any other value replaces the variable in the formulas.
  for (Json* size : sizes) size->erase(variable);
  if (spec.contains("axes") && spec["axes"].is_array())
    std::erase(spec["axes"].get_ref<Json::array_t&>(), Json(variable));
  substitute(spec, variable, value.is_string() ? field.text() : value.dump());
  return true;
}

void apply_argument(const std::string& text, Json& spec) {
  auto [path, value] = parse_assignment(text, "--arg", "alpha=2.5, or y.count=2*n");
  const auto [found, is_buffer] = find_argument(spec, path);
  Json& argument = *found;
  if (path.size() > 1) throw BadInput("--arg {}: write NAME=VALUE or NAME.KEY=VALUE", text);
  if (path.empty() && value.is_null()) {
    argument =
        argument.contains("name") ? Json{{"name", argument["name"]}, {"null", true}} : Json{{"null", true}};
    return;
  }
  if (path.empty()) path.emplace_back(is_buffer ? "fill" : "value");
  if (path.front() == "value" && !value.is_null() && fill_open_size(spec, argument, value)) return;
  if (!value.is_null()) make_room(argument, path.front());
  assign(argument, path, value);
}

}  // namespace

void apply_overrides(const Options& options, Json& spec) {
  if (!spec.is_object()) return;  // The spec reader will report this.
  for (const std::string& text : options.spec_overrides) {
    const auto [path, value] = parse_assignment(text, "--set", "block.x=[64,128]");
    if (path.size() > max_json_depth) throw BadInput("--set: a key nests at most {} deep", max_json_depth);
    if (!value.is_null()) make_room(spec, path.front());
    assign(spec, path, value);
  }
  for (const std::string& text : options.arguments) apply_argument(text, spec);
  // Each --size is completed from the spec's first, so the first --size fills what is open there.
  for (const NamedValue& given : options.sizes.empty() ? Values() : parse_size(options.sizes.front())) {
    for (Json* size : sizes_open_in(spec, given.name)) (*size)[given.name] = given.value;
  }
}

}  // namespace autotune::cli
