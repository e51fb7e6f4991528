#include "analysis/int_overflow.hpp"

#include <algorithm>
#include <cmath>

#include "core/gpu.hpp"

namespace autotune::analysis {
namespace {

constexpr int int_bits = 32;

/// The result of a 32-bit sum or product if it did not wrap. A double is exact wherever 32 bits would hold
/// it.
std::optional<double> unwrapped_result(const Instruction& instruction,
                                       const std::array<WatchedInput, 3>& inputs) {
  if (instruction.type.bits != int_bits) return std::nullopt;
  std::array<double, 3> values{};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto& [bits, state] = inputs.at(i);
    if (!bits) return std::nullopt;
    values.at(i) =
        static_cast<double>(static_cast<std::int64_t>(extend(*bits, int_bits, !state.needs_unsigned)));
  }
  const auto [a, b, c] = values;
  switch (instruction.op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b + c;
    case Op::shift_left: return std::ldexp(a, static_cast<int>(b));
    default: return std::nullopt;
  }
}

/// Whether the instruction takes the top bit of a 32-bit input as its sign.
bool reads_sign(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::convert:
    case Op::compute: return instruction.name.ends_with(".s32");
    case Op::compare:
      if (instruction.comparison == Relation::equal || instruction.comparison == Relation::not_equal)
        return false;
      [[fallthrough]];
    case Op::multiply_wide:
    case Op::multiply_high:
    case Op::divide:
    case Op::remainder:
    case Op::minimum:
    case Op::maximum:
    case Op::shift_right: return instruction.type.bits == int_bits && instruction.type.is_signed();
    default: return false;
  }
}

}  // namespace

OverflowState OverflowWatch::state_of_result(const Instruction& instruction,
                                             const std::array<WatchedInput, 3>& inputs) {
  const auto any = [&](bool OverflowState::* flag) {
    return std::ranges::any_of(inputs, [&](const WatchedInput& input) { return input.state.*flag; });
  };
  OverflowState state{.is_spoiled = any(&OverflowState::is_spoiled), .is_hash = any(&OverflowState::is_hash)};
  const Op op = instruction.op;
  bool overflows = any(&OverflowState::needs_unsigned) && reads_sign(instruction);
  if (const std::optional<double> result = unwrapped_result(instruction, inputs)) {
    state.needs_unsigned = *result > INT32_MAX && *result <= UINT32_MAX;
    overflows = *result < INT32_MIN || *result > UINT32_MAX;
  } else if (op == Op::move || op == Op::bit_or || op == Op::bit_and) {
    state.needs_unsigned = any(&OverflowState::needs_unsigned);
  }
  if (overflows && !state.is_hash) {
    overflowed_.insert(&instruction);
    (harmless_.contains(&instruction) ? state.is_hash : state.is_spoiled) = true;
  }
  // A hash that is reduced to a range is an ordinary index again.
  if (op == Op::remainder) state.is_hash = false;
  // An overflow leaves the low bits right, so a compiler finds a lane in 32 bits even from a size_t.
  const bool keeps_low_bits =
      op == Op::bit_and && inputs[1].bits.value_or(UINT64_MAX) < max_threads_per_block;
  return keeps_low_bits ? OverflowState{} : state;
}

}  // namespace autotune::analysis
