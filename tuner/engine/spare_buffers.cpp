#include "engine/spare_buffers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/argument_uses.hpp"

namespace autotune {
namespace {

bool is_null(const Argument& argument) {
  return argument.kind == Argument::Kind::bytes && !argument.element &&
         argument.value == std::string(sizeof(void*), '\0');
}

/// The spec says nothing of a null pointer's buffer, so it gets data that suits most kernels. Floats are
/// positive, as weights must be. Integers are 0 or 1, as in a mask.
Buffer made_up_buffer(std::optional<DataType> type, const analysis::ArgumentUse& use) {
  const std::optional<Element> written =
      use.written_floats.size() == 1 ? *use.written_floats.begin() : std::nullopt;
  if (!type && written) type = DataType{*written};
  if (type) {
    const bool is_float = info(type->element).is_float();
    return {.element = type->element,
            .data = {.kind = Data::Kind::range, .low = is_float ? 0.125 : 0, .high = is_float ? 1.0 : 2},
            .lanes = type->lanes};
  }
  // The type is unknown. So each item is as wide as a double, and its bits make a small positive number in
  // every floating-point type.
  return {.element = Element::uint16,
          .data = {.kind = Data::Kind::range, .low = 0x3800, .high = 0x3c00},
          .lanes = 4};
}

Buffer separate_copy(Buffer buffer) {
  buffer.is_symbol = false;
  if (buffer.data.kind == Data::Kind::poison) buffer.data = {};
  return buffer;
}

/// The count of the spec's longest buffer, as an expression.
std::string longest_count(const Spec& spec) {
  std::string counts = "1, 1";
  for (const Buffer& buffer : spec.buffers) counts += fmt::format(", {} * ({})", buffer.lanes, buffer.count);
  return fmt::format("max({})", counts);
}

/// A pointer among the arguments that the kernel reads or writes through.
struct UsedPointer {
  Argument argument;
  analysis::ArgumentUse use;

  [[nodiscard]] bool is_null_for_indices() const {
    return is_null(argument) && (use.holds_indices || use.bounds_loops);
  }
};

std::vector<UsedPointer> used_pointers(LaunchPlanner& planner) {
  const auto& uses = planner.argument_uses(planner.provider.function(planner.spec.baseline));
  std::vector<UsedPointer> pointers;
  for (std::size_t i = 0; i < planner.spec.arguments.size(); ++i) {
    for (const auto& [argument, offset, bytes] : flatten(planner.spec.arguments[i])) {
      const analysis::ArgumentUse use = analysis::use_of(uses, i, offset, bytes);
      if (use.is_read || use.is_written) pointers.push_back({argument, use});
    }
  }
  return pointers;
}

/// Returns a buffer for each pointer that has none of its own, under the pointer's name.
std::vector<Buffer> missing_buffers(LaunchPlanner& planner) {
  const Spec& spec = planner.spec;
  const std::vector<std::string>& types = planner.kernel().parameter_types;
  std::vector<Buffer> buffers;
  for (const UsedPointer& pointer : used_pointers(planner)) {
    const auto& [argument, use] = pointer;
    if (is_null(argument) && !pointer.is_null_for_indices()) {
      const bool has_type = use.parameter < types.size() && types[use.parameter].ends_with('*');
      buffers.push_back(made_up_buffer(
          has_type ? parse_data_type(value_type_of(types[use.parameter])) : std::nullopt, use));
      buffers.back().count = longest_count(spec);
    } else if (argument.kind == Argument::Kind::pointer &&
               spec.buffers[argument.buffer].name != argument.name &&
               spec.buffers[argument.buffer].struct_bytes == 0) {
      buffers.push_back(separate_copy(spec.buffers[argument.buffer]));
    } else {
      continue;
    }
    Buffer& buffer = buffers.back();
    buffer.name = argument.name;
    if (buffer.access != Access::scratch) buffer.access = use.is_written ? Access::inout : Access::in;
  }
  return buffers;
}

void point_to_buffer(std::vector<Argument>& arguments, const std::string& name, std::size_t buffer) {
  for (Argument& argument : arguments) {
    if (argument.name == name) argument = {.kind = Argument::Kind::pointer, .name = name, .buffer = buffer};
    point_to_buffer(argument.fields, name, buffer);
  }
}

/// A buffer that is compared by its sum cannot grow either, since the added elements would enter the sum.
bool can_grow(const Buffer& buffer) {
  return !buffer.is_symbol && buffer.data.kind != Data::Kind::file && buffer.texture.shape.empty() &&
         !buffer.check.by_sum;
}

}  // namespace

bool has_pointer_without_own_buffer(LaunchPlanner& planner) { return !missing_buffers(planner).empty(); }

std::string why_null_pointer_cannot_be_probed(LaunchPlanner& planner) {
  for (const UsedPointer& pointer : used_pointers(planner)) {
    if (!pointer.is_null_for_indices()) continue;
    return fmt::format(
        "'{}' is null, so the code that reads indices or lengths from it was never tested; make it a buffer, "
        "with a \"range\" or a \"file\" of valid ones",
        pointer.argument.name);
  }
  return {};
}

Spec with_spare_buffers(LaunchPlanner& planner) {
  constexpr std::uint64_t spare_items = 128 * long_row;
  constexpr std::uint64_t most_struct_bytes = 128 << 20;
  Spec spec = planner.spec;
  for (Buffer& buffer : missing_buffers(planner)) {
    point_to_buffer(spec.arguments, buffer.name, spec.buffers.size());
    spec.buffers.push_back(std::move(buffer));
  }
  for (Buffer& buffer : spec.buffers) {
    // The fields of an array of structs keep the array's count.
    const Buffer& whole = buffer.field ? spec.buffers[buffer.field->array] : buffer;
    const std::uint64_t items =
        std::min(spare_items, most_struct_bytes / std::max<std::uint64_t>(whole.struct_bytes, 1));
    if (can_grow(whole)) buffer.count = fmt::format("max({}, {})", buffer.count, items);
  }
  return spec;
}

}  // namespace autotune
