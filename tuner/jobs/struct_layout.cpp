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
  const bool fits = field.is_pointer ? info(*field.element).bytes == 1 ||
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

Argument placed_struct(const Argument& argument, const std::vector<PlacedField>& given,
                       const std::vector<ScalarField>& fields, std::uint64_t bytes) {
  Argument placed{.kind = Argument::Kind::structure, .name = argument.name, .packed = true};
  std::uint64_t end = 0;
  const auto pad_to = [&](std::uint64_t offset) {
    if (offset > end) placed.fields.push_back({.value = std::string(offset - end, '\0')});
  };
  for (std::size_t i = 0; i < fields.size(); ++i) {
    pad_to(fields[i].offset);
    placed.fields.push_back(given[i].argument);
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

}  // namespace

Spec with_struct_layout(Spec spec, const KernelInfo& kernel,
                        const std::vector<std::vector<ScalarField>>& fields) {
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    if (spec.arguments[i].kind == Argument::Kind::structure)
      place(spec, spec.arguments[i], fields.at(i), kernel.parameter_bytes.at(i));
  }
  return spec;
}

}  // namespace autotune
