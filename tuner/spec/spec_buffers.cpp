// Reads what a spec says of one buffer: its type and length, its data, its check and its texture.
#include <algorithm>
#include <array>
#include <set>

#include "spec/spec_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Returns the position of a member's value among `words`, or `usual` if there is no such member.
int choice(const Field& object, const char* key, const std::vector<std::string>& words, int usual = 0) {
  const auto given = object.find(key);
  if (!given) return usual;
  const auto found = std::ranges::find(words, given->text());
  if (found == words.end())
    given->fail("unknown {} '{}'; {}", key, given->text(), suggest(given->text(), words));
  return static_cast<int>(found - words.begin());
}

Access access_of(const Field& field, Access usual) {
  return static_cast<Access>(
      choice(field, "access", {"in", "inout", "out", "scratch"}, static_cast<int>(usual)));
}

/// `unit` is the size of the buffer's largest number, which must itself stay aligned.
std::uint64_t read_misalignment(const Field& buffer, std::uint64_t unit) {
  const auto given = buffer.find("misalignment");
  if (!given) return 0;
  const auto bytes = static_cast<std::uint64_t>(given->integer(0, 255));
  if (bytes % unit != 0) given->fail("it counts bytes, so give a multiple of {}", unit);
  return bytes;
}

class BufferReader {
 public:
  BufferReader(SpecContext& context, Spec& spec) : context_(context), spec_(spec) {}

  Buffer plain(const Field& field, const std::string& name, Access access) {
    const DataType type = context_.type(field.at("type"));
    Buffer buffer{
        .name = name, .element = type.element, .access = access_of(field, access), .lanes = type.lanes};
    if (const auto count = field.find("count")) buffer.count = context_.expression(*count, spec_).text;
    buffer.misalignment = read_misalignment(field, info(buffer.element).bytes);
    texture(field, buffer);
    data(field, buffer);
    if (const auto sample = field.find("sample")) {
      const Data::Kind kind = buffer.data.kind;
      if (kind != Data::Kind::random && kind != Data::Kind::range && kind != Data::Kind::offsets)
        sample->fail(
            "it stands in for random data, so it cannot go with \"fill\", \"file\" or the access \"out\"");
      buffer.data.file = context_.array_file(*sample, buffer.element);
    }
    check(field, buffer);
    return buffer;
  }

  /// The fields are laid out as C++ would. Resolving the spec replaces that with the compiler's own layout.
  void add_structs(const Field& field, const std::string& name, Access access) {
    field.allow({"name", "type", "fields", "count", "access", "compare", "misalignment"});
    const bool is_unordered = choice(field, "compare", {"unordered"}, -1) == 0;
    const auto count = field.find("count");
    const std::size_t index = spec_.buffers.size();
    Buffer array{.name = name,
                 .element = Element::uint8,
                 .count = count ? context_.expression(*count, spec_).text : "",
                 .access = Access::in,
                 .data = {Data::Kind::fill}};
    spec_.buffers.emplace_back();
    std::uint64_t alignment = 1;
    std::set<std::string> names;
    for (const Field& member : field.at("fields").items()) {
      Buffer buffer = struct_field(member, name, names, access_of(field, access));
      const std::uint64_t bytes = info(buffer.element).bytes;
      buffer.count = array.count;
      buffer.check.is_unordered = is_unordered;
      buffer.field = {index, (array.struct_bytes + bytes - 1) / bytes * bytes};
      array.struct_bytes = buffer.field->offset + bytes * static_cast<std::uint64_t>(buffer.lanes);
      alignment = std::max(alignment, bytes);
      // The fields are compared, so the bytes need not be.
      if (buffer.is_written()) array.access = Access::scratch;
      spec_.buffers.push_back(std::move(buffer));
    }
    if (names.empty()) field.at("fields").fail("list each number that the struct holds");
    array.struct_bytes = (array.struct_bytes + alignment - 1) / alignment * alignment;
    array.misalignment = read_misalignment(field, alignment);
    spec_.buffers[index] = std::move(array);
  }

 private:
  Buffer struct_field(const Field& member, const std::string& array, std::set<std::string>& names,
                      Access access) {
    constexpr std::size_t most_fields = 256;
    member.allow({"name", "type", "count", "access", "fill", "range", "file", "sample", "offsets", "rtol",
                  "atol", "expect"});
    const std::string name =
        member.find("name") ? member.at("name").identifier() : fmt::format("arg{}", names.size() + 1);
    if (!names.insert(name).second) member.fail("two fields are named '{}'; rename one", name);
    if (names.size() > most_fields)
      member.fail("a struct has at most {} fields; give an array one field with a \"count\"", most_fields);
    context_.write_out(member, array.size());
    Buffer buffer = plain(member, array + '.' + name, access);
    if (const auto length = member.find("count")) buffer.lanes *= length->integer(1, 1 << 24);
    return buffer;
  }

  std::string formula_of_sizes(const Field& field, std::string_view what) {
    const SpecContext::Expression expression = context_.expression(field, spec_);
    if (expression.reads_launch)
      field.fail("every config gets the same data, so {} may use only sizes", what);
    return expression.text;
  }

  void texture(const Field& field, Buffer& buffer) {
    TextureSettings& texture = buffer.texture;
    const ElementInfo& type = info(buffer.element);
    texture.reads_normalized_floats = choice(field, "read", {"element", "normalized"}) == 1;
    if (texture.reads_normalized_floats && (type.is_float() || type.bytes > 2))
      field.at("read").fail("only integers of 8 or 16 bits can be read as normalized floats");
    const auto shape = field.find("shape");
    for (const char* key : {"layered", "filter", "address", "coordinates"}) {
      if (!shape && field.find(key)) field.at(key).fail("it applies only to a texture with a \"shape\"");
    }
    if (!shape) return;
    if (field.find("count")) field.fail("its \"shape\" gives its length; remove \"count\"");
    texture.is_layered = field.flag("layered");
    for (const Field& side : shape->items()) {
      texture.shape.push_back(formula_of_sizes(side, "a shape"));
      buffer.count += fmt::format("{}({})", buffer.count.empty() ? "" : " * ", texture.shape.back());
    }
    if (texture.shape.size() < (texture.is_layered ? 2U : 1U) || texture.shape.size() > 3)
      shape->fail("list the width, then any height, and last any depth or layers");
    texture.interpolates = choice(field, "filter", {"point", "linear"}) == 1;
    texture.has_normalized_coordinates = choice(field, "coordinates", {"texels", "normalized"}) == 1;
    texture.address_mode =
        choice(field, "address", {"wrap", "clamp", "mirror", "border"}, texture.address_mode);
    if (texture.interpolates && !type.is_float() && !texture.reads_normalized_floats)
      field.at("filter").fail(
          "only floats can be interpolated; add \"read\": \"normalized\", or change the \"type\"");
  }

  void data(const Field& field, Buffer& buffer) {
    const auto fill = field.find("fill");
    const auto range = field.find("range");
    const auto file = field.find("file");
    const auto offsets = field.find("offsets");
    if (std::ranges::count(
            std::array{fill.has_value(), range.has_value(), file.has_value(), offsets.has_value()}, true) > 1)
      field.fail("keep one of \"fill\", \"range\", \"file\" and \"offsets\"");
    if (buffer.access == Access::out) buffer.data.kind = Data::Kind::poison;
    if (fill) buffer.data = {Data::Kind::fill, bits_of(*fill, buffer.element)};
    if (file) buffer.data = {Data::Kind::file, 0, 0, 0, context_.array_file(*file, buffer.element)};
    if (offsets) {
      if (info(buffer.element).is_float() || buffer.lanes > 1)
        offsets->fail("offsets are plain integers; change the \"type\"");
      buffer.data = {Data::Kind::offsets};
      buffer.range[1] = formula_of_sizes(*offsets, "the offsets");
    }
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
      buffer.range.at(i) = formula_of_sizes(ends[i], "a range");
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
    if (!field.find("compare")) return;
    buffer.check.by_sum = choice(field, "compare", {"sum", "unordered"}) == 0;
    buffer.check.is_unordered = !buffer.check.by_sum;
  }

  SpecContext& context_;
  Spec& spec_;
};

}  // namespace

std::size_t read_buffer(const Field& field, const std::string& name, Access access, SpecContext& context,
                        Spec& spec) {
  const std::size_t index = spec.buffers.size();
  BufferReader reader(context, spec);
  if (field.find("fields")) {
    reader.add_structs(field, name, access);
  } else {
    spec.buffers.push_back(reader.plain(field, name, access));
  }
  return index;
}

}  // namespace autotune
