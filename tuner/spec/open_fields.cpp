#include "spec/open_fields.hpp"

#include <algorithm>
#include <map>

#include "support/errors.hpp"

namespace autotune {
namespace {

/// The items of a member, where a lone value counts as a list of one. The spec's reader reports any other
/// shape.
std::vector<Json*> items_of(Json& object, const char* key) {
  if (!object.contains(key)) return {};
  Json& list = object[key];
  if (!list.is_array()) return {&list};
  std::vector<Json*> items;
  for (Json& item : list) items.push_back(&item);
  return items;
}

class OpenFieldFinder {
 public:
  std::vector<OpenField> take(Json& document) {
    take_arguments(document, "args", "");
    take_arguments(document, "symbols", "");
    take_sizes(document);
    for (const char* key : {"threads", "grid", "shared_bytes"}) {
      for (Json* formula : items_of(document, key)) {
        if (!is_open(*formula)) continue;
        *formula = 1;
        const bool is_list = document[key].is_array();
        add({fmt::format("\"{}\"", key),
             fmt::format("--set '{}={}'", key, is_list ? "[\"EXPRESSION\", ...]" : "EXPRESSION"), true});
      }
    }
    for (Json* baseline : items_of(document, "baseline")) {
      for (const char* side : block_names) {
        if (!baseline->contains(side) || !is_open((*baseline)[side])) continue;
        (*baseline)[side] = 8;
        add({fmt::format("the baseline's {}", side), fmt::format("--set baseline.{}=THREADS", side), true});
      }
    }
    return std::move(fields_);
  }

 private:
  void add(OpenField field) {
    if (std::ranges::count(fields_, field.flag, &OpenField::flag) == 0) fields_.push_back(std::move(field));
  }

  void take_arguments(Json& parent, const char* list, const std::string& prefix) {
    std::size_t position = 0;
    for (Json* item : items_of(parent, list)) {
      Json& argument = *item;
      ++position;
      if (!argument.is_object()) continue;
      const auto has_open = [&](const char* key) { return argument.contains(key) && is_open(argument[key]); };
      const bool is_named = argument.contains("name") && argument["name"].is_string();
      const std::string name =
          prefix + (is_named ? argument["name"].get<std::string>() : fmt::format("arg{}", position));
      const auto take = [&](const char* key, const Json& stand_in, std::string_view flag) {
        if (!has_open(key)) return;
        argument[key] = stand_in;
        add({fmt::format("the {} of '{}'", key, name), fmt::format("--arg {}{}", name, flag)});
      };
      take("type", "uint8", ".type=TYPE");
      take("value", 1, "=VALUE");
      take("count", 1, ".count=EXPRESSION");
      const std::vector<Json*> sides = items_of(argument, "shape");
      for (Json* side : sides) {
        if (!is_open(*side)) continue;
        *side = 1;
        add({fmt::format("the shape of '{}'", name),
             fmt::format("--arg '{}.shape=[\"WIDTH\"{}]'", name, sides.size() > 1 ? ", ..." : "")});
      }
      for (const char* key : {"fill", "range", "file"}) {
        if (!has_open(key)) continue;
        argument.erase(key);
        add({fmt::format("the data of '{}'", name),
             fmt::format("--arg {0}.file=FILE.npy, '{0}.range=[LOW,HIGH]', {0}.offsets=TOTAL or {0}=VALUE",
                         name)});
      }
      if (argument.contains("value") && argument["value"].is_string())
        argument_of_size_.try_emplace(argument["value"], name);
      take_arguments(argument, "fields", name + '.');
    }
  }

  void take_sizes(Json& document) {
    for (Json* size : items_of(document, "sizes")) {
      if (!size->is_object()) continue;
      for (const auto& [name, value] : size->items()) {
        if (!is_open(value)) continue;
        value = 1;
        const auto argument = argument_of_size_.find(name);
        add({fmt::format("the size '{}'", name), argument == argument_of_size_.end()
                                                     ? fmt::format("--size {}=VALUE", name)
                                                     : fmt::format("--arg {}=VALUE", argument->second)});
      }
    }
  }

  std::vector<OpenField> fields_;
  std::map<std::string, std::string> argument_of_size_;
};

void refuse_if_any(const Spec& spec, const std::vector<OpenField>& fields) {
  if (fields.empty()) return;
  std::size_t width = 0;
  for (const OpenField& field : fields) width = std::max(width, field.what.size());
  std::string lines;
  for (const OpenField& field : fields) lines += fmt::format("- {:{}}  {}\n", field.what, width, field.flag);
  throw BadInput(
      "the spec of {} is open where the kernel's code does not say what the program does:\n{}"
      "Give what the program uses, with these flags or in place of each \"?\" in the spec.",
      spec.name, lines);
}

}  // namespace

std::vector<OpenField> take_open_fields(Json& document) { return OpenFieldFinder().take(document); }

void require_filled(const Spec& spec) { refuse_if_any(spec, spec.open_fields); }

void require_launch_filled(const Spec& spec) {
  std::vector<OpenField> fields = spec.open_fields;
  std::erase_if(fields, [](const OpenField& field) { return !field.is_of_launch; });
  refuse_if_any(spec, fields);
}

}  // namespace autotune
