#include "jobs/struct_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/spec_formulas.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// What the field is, if the spec gives something else for it. It is empty otherwise.
std::string mismatched_type(const Spec& spec, const Argument& given, const ScalarField& field) {
  if (field.is_pointer && given.element) return "a pointer";
  if (!field.element) return {};
  const std::string_view name = info(*field.element).name;
  if (given.kind != Argument::Kind::pointer)
    return !given.element || is_alike(*given.element, *field.element) ? "" : std::string(name);
  // An integer may hold an address, and a pointer to bytes may point to anything.
  const bool fits = field.is_pointer
                        ? info(*field.element).bytes == 1 || spec.buffers[given.buffer].struct_bytes > 0 ||
                              is_alike(spec.buffers[given.buffer].element, *field.element)
                        : !info(*field.element).is_float();
  return fits ? "" : fmt::format("{}{}", field.is_pointer ? "a pointer to " : "", name);
}

/// Whether the spec's layout gives the field all its bytes, and gives a pointer or a float in one piece.
bool is_covered(const ScalarField& field, const std::vector<PlacedField>& given) {
  std::uint64_t end = field.offset;
  for (const PlacedField& piece : given) {
    if (piece.offset > end || piece.offset + piece.bytes <= end || end >= field.offset + field.bytes)
      continue;
    const bool is_same_place = piece.offset == field.offset && piece.bytes == field.bytes;
    const bool is_raw = piece.argument.element && !info(*piece.argument.element).is_float();
    if (!is_same_place && !is_raw) return false;
    end = piece.offset + piece.bytes;
  }
  return end >= field.offset + field.bytes;
}

std::optional<DataType> target_type_of(const ScalarField& field) {
  if (!field.is_pointer || !field.element) return std::nullopt;
  const std::uint64_t lanes = std::max<std::uint64_t>(field.target_bytes / info(*field.element).bytes, 1);
  return DataType{*field.element, static_cast<std::int64_t>(lanes)};
}

Argument placed_struct(const Argument& argument, const std::vector<PlacedField>& given,
                       const std::vector<ScalarField>& fields, std::uint64_t bytes) {
  Argument placed{.kind = Argument::Kind::structure, .name = argument.name, .packed = true};
  std::uint64_t end = 0;
  const auto pad_to = [&](std::uint64_t offset) {
    if (offset > end) placed.fields.push_back({.value = std::string(offset - end, '\0')});
  };
  for (std::size_t i = 0; i < fields.size(); ++i) {
    pad_to(fields[i].offset);
    placed.fields.emplace_back(given[i].argument).target_type = target_type_of(fields[i]);
    end = fields[i].offset + fields[i].bytes;
  }
  pad_to(bytes);
  return placed;
}

void place(const Spec& spec, Argument& argument, const std::vector<ScalarField>& fields,
           std::uint64_t bytes) {
  const std::vector<PlacedField> given = flatten(argument);
  if (std::ranges::equal(given, fields, {}, &PlacedField::bytes, &ScalarField::bytes)) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string type = mismatched_type(spec, given[i].argument, fields[i]);
      if (type.empty()) continue;
      throw BadInput("the field '{}' of '{}', at offset {}, is {}; describe '{}' as that in the spec",
                     fields[i].name, argument.name, fields[i].offset, type, given[i].argument.name);
    }
    // Bit-fields of two types may share their storage, which only the spec's own layout can then describe.
    if (Argument placed = placed_struct(argument, given, fields, bytes); size_of(placed) == bytes) {
      argument = std::move(placed);
      return;
    }
  }
  if (size_of(argument) == bytes &&
      std::ranges::all_of(fields, [&](const ScalarField& field) { return is_covered(field, given); }))
    return;
  const auto describe = [](const ScalarField& field) {
    return fmt::format("  {}: {} bytes at offset {}\n", field.name, field.bytes, field.offset);
  };
  throw BadInput(
      "the spec does not give '{}' the layout that it has in {}, which is {} bytes:\n{}List these in its "
      "\"fields\", as `autotune init` does.",
      argument.name, spec.kernel, bytes, fmt::join(names_in(fields, describe), ""));
}

/// Gives the fields of an array of structs the compiler's offsets. One field of the spec may span several of
/// the compiler's that have one type, as a float3 does.
void place_struct_array(Spec& spec, std::size_t array, const ScalarField& pointer) {
  // A pointer to void or to bytes says nothing of the layout.
  if (pointer.target.empty() || pointer.target_bytes == 1) return;
  auto next = pointer.target.begin();
  std::uint64_t taken = 0;  // of the bytes of `next`
  const auto take = [&](Buffer& buffer, FieldPlace& place) {
    if (next == pointer.target.end()) return false;
    place.offset = next->offset + taken;
    const std::uint64_t end =
        place.offset + static_cast<std::uint64_t>(buffer.lanes) * info(buffer.element).bytes;
    for (std::uint64_t at = place.offset; at < end;) {
      if (next == pointer.target.end() || next->offset + taken != at || next->is_pointer ||
          !is_alike(next->element.value_or(buffer.element), buffer.element))
        return false;
      at = std::min(end, next->offset + next->bytes);
      taken = at - next->offset;
      if (taken < next->bytes) continue;
      ++next;
      taken = 0;
    }
    return true;
  };
  bool fits = true;
  for (Buffer& buffer : spec.buffers) {
    if (buffer.field && buffer.field->array == array) fits = fits && take(buffer, *buffer.field);
  }
  spec.buffers[array].struct_bytes = pointer.target_bytes;
  if (fits && next == pointer.target.end()) return;
  const std::string& name = spec.buffers[array].name;
  if (std::ranges::any_of(pointer.target, &ScalarField::is_pointer))
    throw BadInput("the structs of '{}' hold pointers, which a spec cannot describe; tune a capture instead",
                   name);
  const auto describe = [](const ScalarField& field) {
    return fmt::format("  {}: {} bytes of {}\n", field.name, field.bytes,
                       field.element ? info(*field.element).name : "mixed types");
  };
  throw BadInput(
      "the spec does not give '{}' the fields that it has in {}:\n{}List these in its \"fields\", as "
      "`autotune init` does.",
      name, spec.kernel, fmt::join(names_in(pointer.target, describe), ""));
}

void resolve_enumerator(Argument& argument, const std::string& name, const ScalarField& field) {
  for (Argument& inner : argument.fields) resolve_enumerator(inner, name, field);
  if (argument.name != name || argument.enumerator.empty()) return;
  if (field.enumerators.empty())
    throw BadInput("'{}' is not an enum, so it cannot be {}; give it a number", name, argument.enumerator);
  const std::string word = argument.enumerator.substr(argument.enumerator.rfind(':') + 1);
  const auto found = field.enumerators.find(word);
  if (found == field.enumerators.end()) {
    throw BadInput("the enum of '{}' has no {}; {}", name, word,
                   suggest(word, names_in(field.enumerators, [](const auto& pair) { return pair.first; })));
  }
  argument.value.assign(reinterpret_cast<const char*>(&found->second), argument.value.size());
  for (const auto& [other, value] : field.enumerators) argument.enum_values.push_back(value);
}

}  // namespace

bool needs_compiler_layout(const Spec& spec) {
  return std::ranges::any_of(spec.arguments, [&](const Argument& argument) {
    return argument.kind == Argument::Kind::structure || !argument.enumerator.empty() ||
           (argument.kind == Argument::Kind::pointer && spec.buffers[argument.buffer].struct_bytes > 0);
  });
}

Spec with_struct_layout(Spec spec, const KernelInfo& kernel,
                        const std::vector<std::vector<ScalarField>>& fields) {
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    if (spec.arguments[i].kind == Argument::Kind::structure)
      place(spec, spec.arguments[i], fields.at(i), kernel.parameter_bytes.at(i));
    for (const PlacedField& given : flatten(spec.arguments[i])) {
      const auto found = std::ranges::find(fields.at(i), given.offset, &ScalarField::offset);
      const ScalarField field = found != fields[i].end() ? *found : ScalarField{};
      const Argument& part = given.argument;
      if (part.kind == Argument::Kind::pointer && spec.buffers[part.buffer].struct_bytes > 0)
        place_struct_array(spec, part.buffer, field);
      if (!part.enumerator.empty()) resolve_enumerator(spec.arguments[i], part.name, field);
    }
  }
  return spec;
}

}  // namespace autotune
