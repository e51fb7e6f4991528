#include "cli/overrides.hpp"

#include <span>

#include "model/errors.hpp"
#include "model/text.hpp"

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

/// Drops the keys that `key` takes the place of.
void make_room(Json& object, const std::string& key) {
  for (const std::string_view rivals : {"threads grid", "fill range file", "value count alias null fields"}) {
    if (!mentions(rivals, key)) continue;
    for (const std::string& rival : split(rivals, ' ')) {
      if (rival != key) object.erase(rival);
    }
  }
  if (!mentions("value alias null fields", key)) return;
  for (const char* of_buffer : {"access", "fill", "range", "file", "texture"}) object.erase(of_buffer);
}

Json& find_argument(Json& spec, const std::string& name) {
  std::vector<std::string> names;
  for (const char* list : {"args", "symbols"}) {
    if (!spec.contains(list)) continue;
    for (Json& argument : spec[list]) {
      if (!argument.contains("name") || !argument["name"].is_string()) continue;
      if (names.emplace_back(argument["name"]) == name) return argument;
    }
  }
  throw BadInput("--arg: there is no argument '{}'; {}", name, suggest(name, names));
}

}  // namespace

void apply_overrides(const Options& options, Json& spec) {
  if (!spec.is_object()) return;  // the reader says so
  for (const std::string& text : options.settings) {
    const auto [path, value] = parse_assignment(text, "--set", "block.x=[64,128]");
    if (path.size() > max_json_depth) throw BadInput("--set: a key nests at most {} deep", max_json_depth);
    if (!value.is_null()) make_room(spec, path.front());
    assign(spec, path, value);
  }
  for (const std::string& text : options.arguments) {
    auto [path, value] = parse_assignment(text, "--arg", "alpha=2.5, or y.count=2*n");
    if (path.size() > 2) throw BadInput("--arg {}: write NAME=VALUE or NAME.KEY=VALUE", text);
    Json& argument = find_argument(spec, path.front());
    if (path.size() == 1 && value.is_null()) {
      argument = {{"name", path.front()}, {"null", true}};
      continue;
    }
    if (path.size() == 1) path.emplace_back(argument.contains("count") ? "fill" : "value");
    if (!value.is_null()) make_room(argument, path.back());
    assign(argument, std::span(path).subspan(1), value);
  }
}

}  // namespace autotune::cli
