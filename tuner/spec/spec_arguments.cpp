#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "spec/spec_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// A number, or a string such as "inf", "nan" or "1e-3".
std::optional<double> real_of(const Field& field) {
  if (!field.json().is_string()) return field.number();
  if (const auto whole = spelt_number(field)) return static_cast<double>(*whole);
  std::string text = field.text();
  if (text.ends_with('f') && text.find('.') != std::string::npos) text.pop_back();  // as C++ writes a float
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && *end == '\0' ? std::optional(value) : std::nullopt;
}

std::uint64_t bits_of(const Field& field, Element element) {
  const ElementInfo& type = info(element);
  if (field.json().is_boolean() && !type.is_float()) return field.boolean() ? 1 : 0;
  if (element == Element::uint64 && field.json().is_number_unsigned()) return field.json();
  if (!type.is_float()) return static_cast<std::uint64_t>(field.integer(type.lowest, type.highest));
  if (const auto value = real_of(field)) return float_bits(element, *value);
  field.fail("expected a number, \"inf\" or \"nan\"");
}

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
                 "expect", "compare"});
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
    }
  }

 private:
  Argument read(const Field& field, const std::string& name) {
    Argument argument;
    argument.name = name;
    const auto texture = field.find("texture");
    const auto value = field.find("value");
    if (const auto fields = field.find("fields")) {
      field.allow({"name", "type", "fields", "packed"});
      argument.kind = Argument::Kind::structure;
      argument.fields = arguments(fields->items(), name + '.');
      argument.packed = field.flag("packed");
    } else if (field.flag("null") || (value && value->json().is_null())) {
      field.allow({"name", "type", "null", "value"});
      argument.value.assign(sizeof(void*), '\0');
    } else if (const auto alias = field.find("alias"); alias || (texture && texture->json().is_string())) {
      field.allow({"name", "type", alias ? "alias" : "texture"});
      argument.kind = alias ? Argument::Kind::pointer : Argument::Kind::texture;
      aliases_.emplace(name, alias ? *alias : *texture);
    } else if (value) {
      if (field.find("count"))
        field.fail("it has both a \"value\" and a \"count\"; to set a buffer's elements, use \"fill\"");
      field.allow({"name", "type", "value"});
      scalar(*value, context_.element(field.at("type")), argument);
    } else {
      field.allow({"name", "type", "value", "count", "access", "fill", "range", "file", "sample", "rtol",
                   "atol", "expect", "compare", "texture", "alias", "null", "fields"});
      if (!field.find("count")) field.fail("give a scalar its \"value\", or a buffer its \"count\"");
      argument.kind = field.flag("texture") ? Argument::Kind::texture : Argument::Kind::pointer;
      argument.buffer = buffer(field, name, field.flag("texture") ? Access::in : Access::inout);
    }
    return argument;
  }

  void scalar(const Field& value, Element element, Argument& argument) {
    argument.element = element;
    const ElementInfo& type = info(element);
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

  std::size_t buffer(const Field& field, const std::string& name, Access access) {
    if (!buffers_.emplace(name, spec_.buffers.size()).second) {
      field.fail("two buffers are named '{}'; rename one", name);
    }
    Buffer buffer;
    buffer.name = name;
    buffer.element = context_.element(field.at("type"));
    if (const auto count = field.find("count")) buffer.count = context_.expression(*count, spec_).text;
    buffer.access = access;
    if (const auto given = field.find("access")) {
      const std::vector<std::string> names{"in", "inout", "out", "scratch"};
      const auto found = std::ranges::find(names, given->text());
      if (found == names.end())
        given->fail("unknown access '{}'; {}", given->text(), suggest(given->text(), names));
      buffer.access = static_cast<Access>(found - names.begin());
    }
    data(field, buffer);
    if (const auto sample = field.find("sample")) {
      if (buffer.data.kind != Data::Kind::random && buffer.data.kind != Data::Kind::range)
        sample->fail(
            "it stands in for random data, so it cannot go with \"fill\", \"file\" or the access \"out\"");
      buffer.data.file = context_.array_file(*sample, buffer.element);
    }
    check(field, buffer);
    spec_.buffers.push_back(std::move(buffer));
    return spec_.buffers.size() - 1;
  }

  void data(const Field& field, Buffer& buffer) {
    const auto fill = field.find("fill");
    const auto range = field.find("range");
    const auto file = field.find("file");
    if ((fill && range) || (fill && file) || (range && file))
      field.fail("keep one of \"fill\", \"range\" and \"file\"");
    if (buffer.access == Access::out) buffer.data.kind = Data::Kind::poison;
    if (fill) buffer.data = {Data::Kind::fill, bits_of(*fill, buffer.element)};
    if (file) buffer.data = {Data::Kind::file, 0, 0, 0, context_.array_file(*file, buffer.element)};
    if (!range) return;
    const std::vector<Field> ends = range->items();
    if (ends.size() != 2) range->fail("expected [low, high]; high itself is left out");
    std::array<double, 2> values{};
    for (std::size_t i = 0; i < 2; ++i) {
      if (const bool is_spelt = spelt_number(ends[i]).has_value(); is_spelt || !ends[i].json().is_string()) {
        const bool is_real = info(buffer.element).is_float() && !is_spelt;
        values.at(i) = is_real ? ends[i].number() : static_cast<double>(ends[i].integer());
        continue;
      }
      const SpecContext::Expression expression = context_.expression(ends[i], spec_);
      if (expression.reads_launch)
        ends[i].fail("every config gets the same data, so a range may use only sizes");
      buffer.range.at(i) = expression.text;
    }
    buffer.data = {Data::Kind::range, 0, values[0], values[1]};
    if (buffer.range == std::array<std::string, 2>{} && values[0] >= values[1]) {
      range->fail("it is empty: high is left out, so it must be more than low; for one value, use \"fill\"");
    }
  }

  void check(const Field& field, Buffer& buffer) const {
    for (const char* key : {"rtol", "atol", "expect", "compare"}) {
      if (field.find(key) && !buffer.is_compared())
        field.at(key).fail("only an \"out\" or \"inout\" buffer is compared");
    }
    for (const auto& [key, tolerance] :
         {std::pair("rtol", &buffer.check.rtol), std::pair("atol", &buffer.check.atol)}) {
      const auto given = field.find(key);
      if (given && given->number() < 0) given->fail("a tolerance cannot be negative");
      if (given) *tolerance = given->number();
    }
    if (const auto expect = field.find("expect"))
      buffer.check.expect = context_.array_file(*expect, buffer.element);
    if (const auto compare = field.find("compare")) {
      if (compare->text() != "sum") compare->fail("the only other way to compare is \"sum\"");
      buffer.check.by_sum = true;
    }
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
