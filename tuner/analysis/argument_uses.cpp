#include "analysis/argument_uses.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <map>
#include <utility>

namespace autotune::analysis {
namespace {

/// Fields beyond this many are not followed.
constexpr std::size_t most_fields = 128;
using FieldSet = std::bitset<most_fields>;

/// Where a register's value may come from.
struct Origins {
  FieldSet arguments;
  FieldSet pointers;  // It is one of these arguments, plus an offset.
  FieldSet data;      // It was read through one of these.
  FieldSet tested;    // It is a predicate that comes from comparing these arguments with no data.
  bool thread = false;
  bool memory = false;

  void add(const Origins& other) {
    arguments |= other.arguments;
    pointers |= other.pointers;
    data |= other.data;
    tested |= other.tested;
    thread = thread || other.thread;
    memory = memory || other.memory;
  }
  bool operator==(const Origins&) const = default;
};

class UseFinder {
 public:
  explicit UseFinder(const KernelCode& code)
      : code_(code),
        origins_(code.register_bits.size()),
        readers_(code.register_bits.size()),
        place_in_order_(code.instructions.size()) {
    for (std::size_t place = 0; place < code.order.size(); ++place) {
      const int index = code.order[place];
      place_in_order_[index] = place;
      for (const Operand& input : code.instructions[index].inputs) {
        if (input.kind == Operand::Kind::reg) readers_[input.index].push_back(index);
      }
    }
  }

  std::vector<ArgumentUse> run() {
    std::vector<int> pending(code_.order.rbegin(), code_.order.rend());
    std::vector<bool> is_pending(code_.instructions.size(), true);
    while (!pending.empty()) {
      const int index = pending.back();
      pending.pop_back();
      is_pending[index] = false;
      const Instruction& instruction = code_.instructions[index];
      for (std::size_t lane = 0; lane < instruction.results.size(); ++lane) {
        const int result = instruction.results[lane];
        if (result == Instruction::none) continue;
        const Origins before = origins_[result];
        origins_[result].add(origins_of_result(instruction, lane));
        if (origins_[result] == before) continue;
        for (const int reader : readers_[result]) {
          if (!is_pending[reader]) pending.push_back(reader);
          is_pending[reader] = true;
        }
      }
    }
    for (const int index : code_.order) note_uses(index);
    return std::move(uses_);
  }

 private:
  [[nodiscard]] Origins origins_of(const Operand& operand) const {
    if (operand.kind == Operand::Kind::reg) return origins_[operand.index];
    const bool is_index = operand.special == Special::thread_index || operand.special == Special::block_index;
    return {.thread = is_index};
  }

  Origins origins_of_field(const Instruction& load, std::size_t lane) {
    const std::uint64_t bytes = load.type.bits / 8;
    const ArgumentUse field{static_cast<std::size_t>(load.inputs[0].index),
                            static_cast<std::uint64_t>(load.offset) + lane * bytes, bytes};
    const std::size_t number =
        numbers_.try_emplace({field.parameter, field.offset}, numbers_.size()).first->second;
    Origins origins;
    if (number >= most_fields) return origins;
    if (number == uses_.size()) uses_.push_back(field);
    origins.arguments.set(number);
    origins.pointers.set(number, bytes == sizeof(void*));
    return origins;
  }

  Origins origins_of_result(const Instruction& instruction, std::size_t lane) {
    const Op op = instruction.op;
    if (op >= Op::load && op <= Op::surface) {
      const Operand& address = instruction.inputs[0];
      if (op == Op::load && address.kind == Operand::Kind::variable &&
          std::cmp_less(address.index, code_.parameter_count))
        return origins_of_field(instruction, lane);
      return {.data = origins_of(address).pointers, .memory = true};
    }
    Origins origins;
    for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
      Origins input = origins_of(instruction.inputs[i]);
      const bool is_addend = op == Op::move || op == Op::convert || op == Op::add ||
                             (op == Op::select && i < 2) || (op == Op::subtract && i == 0) ||
                             ((op == Op::multiply || op == Op::multiply_wide) && i == 2);
      if (!is_addend) input.pointers.reset();
      origins.add(input);
    }
    if (op == Op::compare && !origins.memory) origins.tested |= origins.arguments;
    return origins;
  }

  template <class Visit>
  void for_each(const FieldSet& fields, Visit visit) {
    for (std::size_t i = 0; i < uses_.size() && fields.any(); ++i) {
      if (fields[i]) visit(uses_[i]);
    }
  }

  void mark(const FieldSet& fields, bool ArgumentUse::* flag) {
    for_each(fields, [&](ArgumentUse& use) { use.*flag = true; });
  }

  /// Whether one way out of a branch goes back, at once or by the jump that follows.
  [[nodiscard]] bool closes_loop(int index) const {
    const auto goes_back = [&](int from) {
      const Instruction& branch = code_.instructions[from];
      return branch.op == Op::branch && place_in_order_[branch.target] <= place_in_order_[from];
    };
    return goes_back(index) ||
           (code_.instructions[index + 1].guard == Instruction::none && goes_back(index + 1));
  }

  void note_access(const Instruction& access) {
    const Origins address = origins_of(access.inputs[0]);
    mark(address.arguments, &ArgumentUse::steers);
    mark(address.arguments, &ArgumentUse::reaches_address);
    mark(address.data, &ArgumentUse::holds_indices);
    mark(address.pointers, &ArgumentUse::is_address);
    if (access.op != Op::store) mark(address.pointers, &ArgumentUse::is_read);
    if (access.op != Op::store && access.type.bits >= 64 && !float_type_of(access))
      mark(address.pointers, &ArgumentUse::may_load_pointers);
    for_each(access.op != Op::load ? address.pointers : FieldSet(), [&](ArgumentUse& use) {
      use.is_written = true;
      use.written_floats.insert(float_type_of(access));
    });
    // An argument that is kept on the stack or in shared memory is lost from sight, and may do anything.
    if (access.space != StateSpace::local && access.space != StateSpace::shared) return;
    for (std::size_t i = 1; i < access.inputs.size(); ++i) {
      const Origins stored = origins_of(access.inputs[i]);
      if (stored.memory || !access.type.is_integer()) continue;
      mark(stored.arguments, &ArgumentUse::steers);
      for_each(stored.pointers,
               [](ArgumentUse& use) { use.is_read = use.is_written = use.may_load_pointers = true; });
    }
  }

  void note_handle(const Instruction& access) {
    for_each(origins_of(access.inputs[0]).pointers, [&](ArgumentUse& use) {
      const Instruction*& known = access.op == Op::surface ? use.surface_access : use.texture_access;
      if (known == nullptr || is_tex1d_fetch(*known) || geometry_of(*known).axes == 0) known = &access;
      use.writes_surface =
          use.writes_surface || access.name.starts_with("sust") || access.name.starts_with("sured");
      if (access.op == Op::surface) return;
      for (std::size_t channel = 0; channel < access.results.size() && channel < 4; ++channel) {
        const int result = access.results[channel];
        if (result != Instruction::none && !readers_[result].empty())
          use.texture_channels = std::max(use.texture_channels, static_cast<int>(channel) + 1);
      }
    });
    for (std::size_t i = 1; i < access.inputs.size(); ++i) {
      mark(origins_of(access.inputs[i]).arguments, &ArgumentUse::steers);
      mark(origins_of(access.inputs[i]).data, &ArgumentUse::holds_indices);
    }
  }

  void note_compared_constant(const Instruction& comparison) {
    const Type type = comparison.type;
    for (std::size_t side = 0; side < 2 && comparison.inputs.size() >= 2; ++side) {
      const Operand& constant = comparison.inputs[side];
      if (constant.kind != Operand::Kind::constant || (!type.is_integer() && type.bits < 32)) continue;
      double value = type.bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(constant.bits))
                                     : std::bit_cast<double>(constant.bits);
      if (type.is_integer())
        value = static_cast<double>(static_cast<std::int64_t>(extend(constant.bits, type.bits, true)));
      if (!std::isfinite(value)) continue;
      const Origins compared = origins_of(comparison.inputs[1 - side]);
      const auto note = [&](ArgumentUse& use) { use.compared_with.insert(value); };
      if (value != 0) for_each(compared.data, note);
      if (!type.is_integer() && !compared.memory && !compared.thread) for_each(compared.arguments, note);
    }
  }

  void note_uses(int index) {
    const Instruction& instruction = code_.instructions[index];
    if (instruction.name.starts_with("set")) note_compared_constant(instruction);
    if (instruction.accesses_memory()) note_access(instruction);
    if (instruction.op == Op::texture || instruction.op == Op::surface) note_handle(instruction);
    // An instruction that is not understood may take an integer as a stride, as a matrix load does.
    for (const Operand& input : instruction.inputs) {
      if (instruction.op == Op::unknown) mark(origins_of(input).arguments, &ArgumentUse::steers);
    }
    if (instruction.op == Op::compare) {
      const Origins compared = origins_of_result(instruction, 0);
      if (compared.thread && !compared.memory) mark(compared.arguments, &ArgumentUse::is_bound);
    }
    if (instruction.guard == Instruction::none) return;
    const Origins& condition = origins_[instruction.guard];
    mark(condition.tested, &ArgumentUse::steers);
    if (instruction.op != Op::branch || !closes_loop(index)) return;
    mark(condition.arguments, &ArgumentUse::steers);
    mark(condition.data, &ArgumentUse::bounds_loops);
  }

  const KernelCode& code_;
  std::vector<Origins> origins_;           // by register
  std::vector<std::vector<int>> readers_;  // by register
  std::vector<std::size_t> place_in_order_;
  std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> numbers_;  // of each field, in `uses_`
  std::vector<ArgumentUse> uses_;
};

}  // namespace

std::vector<ArgumentUse> find_argument_uses(const KernelCode& code) { return UseFinder(code).run(); }

ArgumentUse use_of(const std::vector<ArgumentUse>& uses, std::size_t parameter, std::uint64_t offset,
                   std::uint64_t bytes) {
  ArgumentUse joined{parameter, offset, bytes};
  for (const ArgumentUse& use : uses) {
    if (use.parameter != parameter || use.offset >= offset + bytes || offset >= use.offset + use.bytes)
      continue;
    for (const auto flag : {&ArgumentUse::steers, &ArgumentUse::reaches_address, &ArgumentUse::is_bound,
                            &ArgumentUse::is_address, &ArgumentUse::is_read, &ArgumentUse::is_written,
                            &ArgumentUse::may_load_pointers, &ArgumentUse::holds_indices,
                            &ArgumentUse::bounds_loops, &ArgumentUse::writes_surface})
      joined.*flag = joined.*flag || use.*flag;
    if (use.texture_access != nullptr) joined.texture_access = use.texture_access;
    if (use.surface_access != nullptr) joined.surface_access = use.surface_access;
    joined.compared_with.insert(use.compared_with.begin(), use.compared_with.end());
    joined.written_floats.insert(use.written_floats.begin(), use.written_floats.end());
    joined.texture_channels = std::max(joined.texture_channels, use.texture_channels);
  }
  return joined;
}

std::optional<Element> float_type_of(const Instruction& instruction) {
  const std::string_view type = instruction.name.substr(instruction.name.rfind('.') + 1);
  if (type.starts_with("f16")) return Element::float16;
  if (type.starts_with("bf16")) return Element::bfloat16;
  if (type == "f32") return Element::float32;
  return type == "f64" ? std::optional(Element::float64) : std::nullopt;
}

bool is_understood(const KernelCode& code) {
  return code.not_understood.empty() &&
         std::ranges::count(code.instructions, Op::unknown, &Instruction::op) == 0;
}

ArrayGeometry geometry_of(const Instruction& access) {
  for (const int axes : {1, 2, 3}) {
    const std::string dimensions = std::to_string(axes) + "d.";
    if (access.name.find('.' + dimensions) != std::string::npos) return {axes, false};
    if (access.name.find(".a" + dimensions) != std::string::npos) return {axes + 1, true};
  }
  return {};
}

bool is_tex1d_fetch(const Instruction& instruction) {
  return instruction.name.starts_with("tex.1d.") && instruction.source_type.is_integer();
}

}  // namespace autotune::analysis
