#include "engine/spare_buffers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/argument_uses.hpp"

namespace autotune {
namespace {

/// The spec says nothing of a null pointer's buffer, so it gets data that suits most kernels. Floats are
/// positive, as weights must be. Integers are small and often 0, as in a mask.
Buffer made_up_buffer(std::optional<DataType> type, const analysis::ArgumentUse& use) {
  const std::optional<Element> written =
      use.written_floats.size() == 1 ? *use.written_floats.begin() : std::nullopt;
  if (!type && written) type = DataType{*written};
  if (type) {
    const bool is_float = info(type->element).is_float();
    const double end = type->element == Element::boolean ? 2 : 4;
    return {.element = type->element,
            .data = {.kind = Data::Kind::range, .low = is_float ? 0.125 : 0, .high = is_float ? 1 : end},
            .lanes = type->lanes};
  }
  // The type is unknown. So each item is as wide as a double, and its bits make a small positive number in
  // every floating-point type.
  return {.element = Element::uint16,
          .data = {.kind = Data::Kind::range, .low = 0x3800, .high = 0x3c00},
          .lanes = 4};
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
    return argument.is_null() && (use.holds_indices || use.bounds_loops);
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

void point_to_buffer(std::vector<Argument>& arguments, const std::string& name, std::size_t buffer) {
  for (Argument& argument : arguments) {
    if (argument.name == name) argument = {.kind = Argument::Kind::pointer, .name = name, .buffer = buffer};
    point_to_buffer(argument.fields, name, buffer);
  }
}

/// Adds a buffer like the one that an alias shares. An array of structs brings its fields along.
void add_separate_copy(Spec& spec, const Spec& original, const Argument& alias) {
  const std::size_t copy = spec.buffers.size();
  const std::size_t name_length = original.buffers[alias.buffer].name.size();
  for (std::size_t i = 0; i < original.buffers.size(); ++i) {
    Buffer buffer = original.buffers[i];
    if ((buffer.field ? buffer.field->array : i) != alias.buffer) continue;
    buffer.name.replace(0, name_length, alias.name);
    buffer.is_symbol = false;
    if (buffer.data.kind == Data::Kind::poison) buffer.data = {};
    if (buffer.field) buffer.field->array = copy;
    spec.buffers.push_back(std::move(buffer));
  }
}

/// Returns the planner's spec with a buffer for each pointer that has none of its own.
Spec with_missing_buffers(LaunchPlanner& planner) {
  const Spec& original = planner.spec;
  const std::vector<std::string>& types = planner.kernel().parameter_types;
  Spec spec = original;
  for (const UsedPointer& pointer : used_pointers(planner)) {
    const auto& [argument, use] = pointer;
    const std::size_t first = spec.buffers.size();
    if (argument.is_null() && !pointer.is_null_for_indices()) {
      const bool is_parameter = use.parameter < types.size() && types[use.parameter].ends_with('*');
      Buffer& buffer = spec.buffers.emplace_back(made_up_buffer(
          is_parameter ? parse_data_type(value_type_of(types[use.parameter])) : argument.target_type, use));
      buffer.name = argument.name;
      buffer.count = longest_count(original);
      // An optional output beside an unordered list is appended to in the same order.
      buffer.check.is_unordered = std::ranges::any_of(original.buffers, &Check::is_unordered, &Buffer::check);
    } else if (argument.kind == Argument::Kind::pointer &&
               original.buffers[argument.buffer].name != argument.name) {
      add_separate_copy(spec, original, argument);
    } else {
      continue;
    }
    point_to_buffer(spec.arguments, argument.name, first);
    for (Buffer& buffer : spec.buffers | std::views::drop(first)) {
      if (buffer.access == Access::scratch) continue;
      // The fields of a struct are compared, so its bytes need not be.
      const Access written = buffer.struct_bytes > 0 ? Access::scratch : Access::inout;
      buffer.access = use.is_written ? written : Access::in;
    }
  }
  return spec;
}

/// Adds rows to a sparse matrix, as far as `items` allows, and keeps them as long as they were.
void grow_offsets(Buffer& offsets, std::int64_t items) {
  const std::string factor =
      fmt::format("max(1, {} // max(1, {}, {}))", std::min(items, info(offsets.element).highest),
                  offsets.count, offsets.range[1]);
  offsets.count = fmt::format("(({}) - 1) * {} + 1", offsets.count, factor);
  offsets.range[1] = fmt::format("({}) * {}", offsets.range[1], factor);
}

/// A buffer that is compared by its sum cannot grow either, since the added elements would enter the sum.
bool can_grow(const Buffer& buffer) {
  return !buffer.is_symbol && buffer.data.kind != Data::Kind::file && buffer.texture.shape.empty() &&
         !buffer.check.by_sum;
}

}  // namespace

bool has_pointer_without_own_buffer(LaunchPlanner& planner) {
  return with_missing_buffers(planner).buffers.size() > planner.spec.buffers.size();
}

std::vector<std::string> null_inputs(LaunchPlanner& planner) {
  std::vector<std::string> names;
  for (const UsedPointer& pointer : used_pointers(planner)) {
    if (pointer.argument.is_null() && pointer.use.is_read && !pointer.is_null_for_indices())
      names.push_back(pointer.argument.name);
  }
  return names;
}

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
  Spec spec = with_missing_buffers(planner);
  // More structs would share the same total of offsets, which would leave their rows nearly empty.
  std::set<std::size_t> arrays_with_offsets;
  for (const Buffer& buffer : spec.buffers) {
    if (buffer.field && buffer.data.kind == Data::Kind::offsets)
      arrays_with_offsets.insert(buffer.field->array);
  }
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    Buffer& buffer = spec.buffers[i];
    // The fields of an array of structs keep the array's count.
    const std::size_t whole = buffer.field ? buffer.field->array : i;
    if (!can_grow(spec.buffers[whole]) || arrays_with_offsets.contains(whole)) continue;
    if (buffer.data.kind == Data::Kind::offsets) {
      grow_offsets(buffer, spare_items);
    } else {
      const std::uint64_t struct_bytes = std::max<std::uint64_t>(spec.buffers[whole].struct_bytes, 1);
      buffer.count =
          fmt::format("max({}, {})", buffer.count, std::min(spare_items, most_struct_bytes / struct_bytes));
    }
  }
  return spec;
}

}  // namespace autotune
