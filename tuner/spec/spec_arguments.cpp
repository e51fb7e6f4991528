#include <algorithm>
#include <array>
#include <set>

#include "core/cuda_arrays.hpp"
#include "spec/spec_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Each of these keys may name another argument's buffer.
constexpr std::array<std::pair<const char*, Argument::Kind>, 3> ways_to_share{
    {{"alias", Argument::Kind::pointer},
     {"texture", Argument::Kind::texture},
     {"surface", Argument::Kind::surface}}};

class Reader {
 public:
  Reader(SpecContext& context, Spec& spec) : context_(context), spec_(spec) {}

  std::vector<Argument> arguments(const std::vector<Field>& fields, const std::string& prefix) {
    std::vector<Argument> list;
    std::set<std::string> names;
    for (const Field& field : fields) {
      const auto name = field.find("name");
      Argument argument =
          read(field, prefix + (name ? name->identifier() : fmt::format("arg{}", list.size() + 1)));
      if (!names.insert(argument.name).second) {
        field.fail("two arguments are named '{}'; rename one", argument.name);
      }
      context_.write_out(field, prefix.size());  // each field repeats its struct's name
      list.push_back(std::move(argument));
    }
    return list;
  }

  void symbol(const Field& field) {
    field.allow({"name", "type", "count", "access", "fill", "range", "file", "sample", "rtol", "atol",
                 "expect", "compare", "offsets", "fields"});
    const std::size_t index = buffer(field, field.at("name").text(), Access::in);
    spec_.buffers[index].is_symbol = true;
  }

  /// An alias may name a buffer that comes after it.
  void resolve(std::vector<Argument>& list) {
    for (Argument& argument : list) {
      resolve(argument.fields);
      const auto alias = aliases_.find(argument.name);
      if (alias == aliases_.end()) continue;
      const std::string target = alias->second.text();
      const auto buffer = buffers_.find(target);
      if (buffer == buffers_.end()) {
        alias->second.fail("there is no buffer '{}'; {}", target,
                           suggest(target, names_in(spec_.buffers, &Buffer::name)));
      }
      argument.buffer = buffer->second;
      check_use(alias->second, argument);
    }
  }

 private:
  Argument read(const Field& field, const std::string& name) {
    Argument argument;
    argument.name = name;
    const auto value = field.find("value");
    const auto* const alias = std::ranges::find_if(ways_to_share, [&](const auto& way) {
      const auto given = field.find(way.first);
      return given && (given->json().is_string() || way.second == Argument::Kind::pointer);
    });
    if (const auto fields = field.find("fields"); fields && !field.find("count")) {
      field.allow({"name", "type", "fields", "packed"});
      argument.kind = Argument::Kind::structure;
      argument.fields = arguments(fields->items(), name + '.');
      argument.packed = field.flag("packed");
    } else if (field.flag("null") || (value && value->json().is_null())) {
      field.allow({"name", "type", "null", "value"});
      argument.value.assign(sizeof(void*), '\0');
    } else if (alias != ways_to_share.end()) {
      field.allow({"name", "type", alias->first});
      argument.kind = alias->second;
      aliases_.emplace(name, field.at(alias->first));
    } else if (value) {
      if (field.find("count"))
        field.fail("it has both a \"value\" and a \"count\"; to set a buffer's elements, use \"fill\"");
      field.allow({"name", "type", "value"});
      const DataType type = context_.type(field.at("type"));
      if (type.lanes > 1) vector(*value, type, argument);
      if (type.lanes == 1) scalar(*value, type.element, argument);
    } else {
      field.allow({"name",    "type",    "value",   "count",   "access",      "fill",    "range",
                   "file",    "sample",  "offsets", "rtol",    "atol",        "expect",  "compare",
                   "texture", "surface", "shape",   "layered", "filter",      "address", "coordinates",
                   "read",    "alias",   "null",    "fields",  "misalignment"});
      if (!field.find("count") && !field.find("shape"))
        field.fail("give a scalar its \"value\", or a buffer its \"count\"");
      if (field.flag("texture") && field.flag("surface"))
        field.fail(
            "one argument is a texture or a surface; for both, give another argument \"texture\": \"{}\"",
            name);
      argument.kind = field.flag("texture") ? Argument::Kind::texture : Argument::Kind::pointer;
      if (field.flag("surface")) argument.kind = Argument::Kind::surface;
      argument.buffer = buffer(field, name, field.flag("texture") ? Access::in : Access::inout);
      check_use(field, argument);
    }
    return argument;
  }

  void scalar(const Field& value, Element element, Argument& argument) {
    argument.element = element;
    const ElementInfo& type = info(element);
    if (value.json().is_string() && !type.is_float() && value.text().find("::") != std::string::npos) {
      argument.enumerator =
          value.blame([&] { return with_cpp_name({}, std::string(trim(value.text()))); }).cpp_name;
      argument.value.assign(type.bytes, '\0');
      return;
    }
    if (!value.json().is_string() || spelt_number(value) || (type.is_float() && real_of(value))) {
      const std::uint64_t bits = bits_of(value, element);
      argument.value.assign(reinterpret_cast<const char*>(&bits), type.bytes);
      return;
    }
    const SpecContext::Expression expression = context_.expression(value, spec_);
    argument.kind = Argument::Kind::expression;
    argument.value = expression.text;
    const bool can_overflow = !type.is_float() && type.bytes < 8 && element != Element::boolean;
    if (can_overflow && expression.reads_axes && expression.tuning_variable.empty()) {
      spec_.rule.limits.push_back({argument.name, element, expression.text});
    }
  }

  void vector(const Field& value, DataType type, Argument& argument) {
    const std::vector<Field> lanes = value.items();
    if (std::ssize(lanes) != type.lanes) value.fail("its type has {0} parts; list {0} values", type.lanes);
    argument.kind = Argument::Kind::structure;
    for (const Field& lane : lanes) {
      const std::string name =
          fmt::format("{}.{}", argument.name, std::string_view("xyzw").at(argument.fields.size()));
      scalar(lane, type.element, argument.fields.emplace_back(Argument{.name = name}));
    }
  }

  std::size_t buffer(const Field& field, const std::string& name, Access access) {
    if (!buffers_.emplace(name, spec_.buffers.size()).second) {
      field.fail("two buffers are named '{}'; rename one", name);
    }
    return read_buffer(field, name, access, context_, spec_);
  }

  /// Checks that the kernel can be given the buffer in the argument's way.
  void check_use(const Field& field, const Argument& argument) {
    Buffer& buffer = spec_.buffers[argument.buffer];
    const bool has_shape = !buffer.texture.shape.empty();
    if (argument.kind == Argument::Kind::pointer) {
      if (has_shape)
        field.fail(
            "'{}' has a \"shape\", so it is a CUDA array; pass it as a \"texture\" or a \"surface\", or give "
            "it a \"count\" instead",
            buffer.name);
      return;
    }
    if (buffer.misalignment > 0)
      field.fail("a texture or a surface needs aligned memory; remove the \"misalignment\" of '{}'",
                 buffer.name);
    if ((has_shape && !array_format(buffer.element)) || buffer.lanes == 3 || buffer.struct_bytes > 0)
      field.fail(
          "a texture or a surface holds one, two or four channels of float16, float32 or integers of up to "
          "32 bits; change the \"type\" of '{}'",
          buffer.name);
    if (argument.kind != Argument::Kind::surface) return;
    if (!has_shape)
      field.fail("a surface needs a CUDA array; give '{}' a \"shape\" in place of its \"count\"",
                 buffer.name);
    buffer.texture.has_surface = true;
  }

  SpecContext& context_;
  Spec& spec_;
  std::map<std::string, Field> aliases_;
  std::map<std::string, std::size_t> buffers_;
};

}  // namespace

void read_arguments(const Field& root, SpecContext& context, Spec& spec) {
  Reader reader(context, spec);
  spec.arguments = reader.arguments(root.at("args").items(), {});
  reader.resolve(spec.arguments);
  for (const Field& symbol : root.items("symbols")) reader.symbol(symbol);
}

}  // namespace autotune
