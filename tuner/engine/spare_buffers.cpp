#include "engine/spare_buffers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/argument_uses.hpp"

namespace autotune {
namespace {

bool is_null(const Argument& argument) {
  return argument.kind == Argument::Kind::bytes && !argument.element &&
         argument.value == std::string(sizeof(void*), '\0');
}

/// Returns what the kernel does with each pointer that has no buffer of its own, by the pointer's name.
std::map<std::string, analysis::ArgumentUse> pointers_without_own_buffer(LaunchPlanner& planner) {
  const Spec& spec = planner.spec;
  const analysis::KernelCode* code = planner.code(planner.provider.function(spec.baseline));
  if (code == nullptr) return {};
  const std::vector<analysis::ArgumentUse> uses = analysis::find_argument_uses(*code);
  std::map<std::string, analysis::ArgumentUse> pointers;
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    for (const auto& [argument, offset, bytes] : flatten(spec.arguments[i])) {
      const bool is_alias =
          argument.kind == Argument::Kind::pointer && spec.buffers[argument.buffer].name != argument.name;
      const analysis::ArgumentUse use = analysis::use_of(uses, i, offset, bytes);
      if ((is_alias || is_null(argument)) && (use.is_read || use.is_written)) pointers[argument.name] = use;
    }
  }
  return pointers;
}

/// The spec says nothing of such a buffer, so its type comes from the kernel's instructions.
Buffer buffer_for(const std::string& name, const analysis::ArgumentUse& use, const std::string& count) {
  Buffer buffer{.name = name, .count = count, .access = use.is_written ? Access::inout : Access::in};
  if (use.is_written) {
    const bool has_one_type = use.written_floats.size() == 1;
    buffer.element = (has_one_type ? *use.written_floats.begin() : std::nullopt).value_or(Element::uint32);
  }
  // Zero is a valid index and a valid count, whatever its type is.
  if (use.holds_indices || use.bounds_loops) buffer.data.kind = Data::Kind::fill;
  return buffer;
}

void point_to_buffer(std::vector<Argument>& arguments, const std::string& name, std::size_t buffer) {
  for (Argument& argument : arguments) {
    if (argument.name == name) argument = {.kind = Argument::Kind::pointer, .name = name, .buffer = buffer};
    point_to_buffer(argument.fields, name, buffer);
  }
}

bool can_grow(const Buffer& buffer) {
  return !buffer.is_symbol && buffer.data.kind != Data::Kind::file && buffer.texture.shape.empty();
}

}  // namespace

bool has_pointer_without_own_buffer(LaunchPlanner& planner) {
  return !pointers_without_own_buffer(planner).empty();
}

Spec with_spare_buffers(LaunchPlanner& planner) {
  constexpr std::uint64_t spare_bytes = 128 << 20;
  constexpr std::uint64_t widest_vector_bytes = 16;
  Spec spec = planner.spec;
  std::string longest = "1";
  for (const Buffer& buffer : spec.buffers)
    longest = fmt::format("max({}, {} * ({}))", longest, buffer.lanes, buffer.count);
  for (const auto& [name, use] : pointers_without_own_buffer(planner)) {
    point_to_buffer(spec.arguments, name, spec.buffers.size());
    // The real elements may be twice as wide as the guessed ones.
    spec.buffers.push_back(buffer_for(name, use, "2 * " + longest));
  }
  for (Buffer& buffer : spec.buffers) {
    // The fields of an array of structs keep the array's count.
    const Buffer& whole = buffer.field ? spec.buffers[buffer.field->array] : buffer;
    if (can_grow(whole))
      buffer.count = fmt::format("max({}, {})", buffer.count,
                                 spare_bytes / std::max(whole.struct_bytes, widest_vector_bytes));
  }
  return spec;
}

}  // namespace autotune
