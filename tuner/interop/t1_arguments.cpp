// Carries a T1 description's Arguments and ReferenceArguments into the spec.
#include <algorithm>

#include "core/element.hpp"
#include "interop/t1_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

struct Type {
  Element element = Element::uint8;
  std::int64_t lanes = 1;
  bool is_custom = false;

  [[nodiscard]] std::string name() const { return std::string(info(element).name); }
};

/// T1's `float16` is sixteen floats.
Type type_of(const Field& argument) {
  const std::string name = argument.at("Type").text();
  if (name == "custom") return {Element::uint8, argument.at("TypeSize").integer(1, 4096), true};
  for (const std::string_view scalar : {"half", "float", "double"}) {
    for (const int lanes : {2, 4, 8, 16}) {
      if (name == fmt::format("{}{}", scalar, lanes)) return {parse_element(scalar).value(), lanes};
    }
  }
  if (const auto type = parse_data_type(name)) return {type->element, type->lanes};
  argument.at("Type").fail("'{:.80}' is not a type of T1's, such as float, int32 or custom", name);
}

std::string text_at(const Field& object, const std::string& key) {
  const auto field = find_given(object, key);
  return field ? field->text() : "";
}

/// Returns the formula for the argument's Size times `scale`.
std::string scaled_size(const T1Context& context, const Field& argument, std::int64_t scale) {
  const std::string size = context.formula(argument.at("Size"));
  return scale == 1 ? size : fmt::format("{} * {}", grouped(size), scale);
}

class T1Arguments {
 public:
  explicit T1Arguments(T1Context& context) : context_(context) {}

  void read(const Field& argument, std::size_t position) {
    const std::string given = text_at(argument, "Name");
    name_ = is_identifier(given) ? given : fmt::format("arg{}", position);
    const Type type = type_of(argument);
    const std::string memory = argument.at("MemoryType").text();
    if (memory == "Local") {
      std::string bytes = scaled_size(context_, argument, type.lanes * info(type.element).bytes);
      Json& total = context_.spec["shared_bytes"];
      if (!total.is_null())
        bytes = fmt::format("{} + {}", grouped(total.is_string() ? total.get<std::string>() : total.dump()),
                            grouped(bytes));
      total = formula_json(bytes);
    } else if (memory == "Scalar") {
      add("args", scalar(argument, type));
    } else if (memory == "Vector" || memory == "Symbol") {
      memory_of(argument, type, memory == "Symbol");
    } else {
      argument.at("MemoryType").fail("expected Scalar, Vector, Local or Symbol");
    }
    context_.lose_all_but(argument, name_ + '.',
                          {"Name", "Type", "TypeSize", "Size", "MemoryType", "MemType", "AccessType",
                           "Output", "FillType", "FillValue", "DataSource"});
  }

 private:
  /// Symbols share their names with the arguments, and cannot be renamed.
  void add(const std::string& list, const Json& keys) {
    std::string name = name_;
    while (!names_.insert(name).second && list == "args") name += "_arg";
    context_.spec[list].emplace_back(Json{{"name", name}}).update(keys);
  }

  Json scalar(const Field& argument, const Type& type) {
    Json value = 0;
    if (const auto fill = find_given(argument, "FillValue"); fill && !type.is_custom) {
      value = fill->json().is_string() ? formula_json(context_.formula(*fill)) : fill->json();
    } else {
      context_.lose("the value of {}: the description has none that a spec can hold, so it is 0", name_);
    }
    Json lane{{"type", type.name()}, {"value", value}};
    return type.lanes == 1 ? lane : Json{{"fields", Json::array_t(type.lanes, lane)}};
  }

  void memory_of(const Field& argument, const Type& type, bool is_symbol) {
    Json keys{{"type", type.name()}};
    if (!is_symbol || argument.find("Size"))
      keys["count"] = formula_json(scaled_size(context_, argument, type.lanes));
    const std::string fill = text_at(argument, "FillType");
    const auto value = find_given(argument, "FillValue");
    if (type.is_custom) {
      keys["fill"] = 0;
      context_.lose("the type of {}: it is custom, so the buffer is bytes of 0", name_);
    } else if (fill == "Constant" || (fill.empty() && value)) {
      keys["fill"] = value ? value->json() : Json(0);
    } else if (!fill.empty() && fill != "Random") {
      context_.lose("the data of {}: a spec cannot use {:.40}, so it is random; give it an .npy \"file\"",
                    name_, fill);
    }

    const std::string place = text_at(argument, "MemType");
    if (is_symbol || place == "Constant") add("symbols", keys);
    if (is_symbol) return;
    if (place == "Constant" && !keys.contains("fill")) {
      context_.lose(
          "the data of {}: the argument and the __constant__ variable get different random values; if a "
          "parameter chooses between them, give both one \"file\" or \"fill\"",
          name_);
    }
    if (!place.empty() && place != "Constant")
      context_.lose("{}.MemType: it is a plain buffer, not {:.40}", name_, place);
    const std::string access = text_at(argument, "AccessType");
    keys["access"] = access == "ReadOnly" ? "in" : access == "WriteOnly" ? "out" : "inout";
    add("args", keys);
  }

  T1Context& context_;
  std::set<std::string> names_;
  std::string name_;  // of the current argument
};

void carry_reference(T1Context& context, const Field& reference) {
  const std::string target = reference.at("TargetName").text();
  context.lose(
      "the reference for {:.80}: outputs are compared with the baseline's; \"expect\" takes an .npy file",
      target);
  const auto threshold = find_given(reference, "ValidationThreshold");
  const std::string method = text_at(reference, "ValidationMethod");
  const bool is_relative = method == "SideBySideRelativeComparison";
  if (!threshold) return;
  for (Json& argument : context.spec["args"]) {
    if (argument["name"] != target || argument.value("access", "in") == "in") continue;
    if (!is_relative && method != "SideBySideComparison") break;
    argument["rtol"] = is_relative ? threshold->number() : 0;
    argument["atol"] = is_relative ? 0 : threshold->number();
    return;
  }
  context.lose("the ValidationThreshold for {:.80}: a spec has tolerances only for each element of an output",
               target);
}

}  // namespace

void carry_arguments(T1Context& context) {
  context.spec["args"] = Json::array();
  T1Arguments reader(context);
  std::size_t position = 0;
  if (const auto arguments = find_given(context.kernel, "Arguments")) {
    for (const Field& argument : arguments->items()) reader.read(argument, ++position);
  }
  if (position == 0) context.lose("Arguments: there are none; `autotune init` guesses them from the kernel");
  if (const auto references = find_given(context.kernel, "ReferenceArguments")) {
    for (const Field& reference : references->items()) carry_reference(context, reference);
  }
}

}  // namespace autotune
