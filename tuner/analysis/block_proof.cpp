#include "analysis/block_proof.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <autotune/detail/rule.hpp>

#include "analysis/polynomial.hpp"
#include "core/block_freedom.hpp"

namespace autotune::analysis {
namespace {

// The unknowns. threadIdx is written as `global index - blockIdx * blockDim`, so that it cancels by itself.
// Those from `first_invariant` on stand for values that are block-free and never change, such as an argument.
constexpr int block_index_unknown = 0;
constexpr int block_size_unknown = 3;
constexpr int grid_size_unknown = 6;
constexpr int global_index_unknown = 9;
constexpr int first_invariant = 12;

/// The first axis on which a term is not block-free, or -1. blockDim and gridDim may appear only in pairs.
int axis_of_dependence(const Polynomial::Term& term) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto power = [&](int first) { return std::ranges::count(term.unknowns, first + axis); };
    if (power(block_index_unknown) > 0 || power(block_size_unknown) != power(grid_size_unknown)) return axis;
  }
  return -1;
}

/// What is known of a register. Its low `bits` equal `known`, plus some block-free amount if it `varies`. No
/// unknown changes while a thread runs, so this holds wherever the register is read.
struct SymbolicValue {
  Polynomial known;
  bool varies = false;
  int bits = 64;
  /// If this is finite, nothing has wrapped: `known` is the whole value, and lies between 0 and this.
  double largest = INFINITY;

  /// The terms that are not block-free.
  [[nodiscard]] Polynomial dependent_part() const {
    std::vector<Polynomial::Term> terms;
    for (const Polynomial::Term& term : known.terms()) {
      if (axis_of_dependence(term) >= 0)
        terms.push_back({term.unknowns, extend(term.coefficient, bits, false)});
    }
    return Polynomial(std::move(terms));
  }
  [[nodiscard]] bool is_block_free() const { return dependent_part().terms().empty(); }
  [[nodiscard]] bool fits(int width, bool is_signed) const {
    return largest < std::exp2(width - (is_signed ? 1 : 0));
  }
};

SymbolicValue constant_value(std::uint64_t value) {
  return {Polynomial::constant(value), false, 64, value < UINT32_MAX ? static_cast<double>(value) : INFINITY};
}

class Proof {
 public:
  Proof(const KernelCode& code, ProvedBlocks blocks)
      : code_(code),
        is_for_warps_(blocks == ProvedBlocks::whole_warps),
        values_(code.register_bits.size()),
        assignments_(code.register_bits.size()) {}

  std::string run() {
    if (!code_.not_understood.empty())
      return fmt::format("the analysis cannot follow {}", code_.not_understood);
    if (code_.has_clusters) return "it runs in clusters";
    for (const int index : code_.order) {
      const Instruction& instruction = code_.instructions[index];
      if (std::string why = cooperation_in(instruction); !why.empty()) return why;
      for (const int result : instruction.results) {
        if (result != Instruction::none) ++assignments_[result];
      }
    }
    if (!code_.other_specials.empty()) return fmt::format("it reads {:.40}", code_.other_specials.front());
    if (code_.reads(Special::lane, 0) && !is_for_warps_) return "it reads %laneid";

    for (auto index = code_.order.begin(); index != code_.order.end() && obstacle_.empty(); ++index) {
      const Instruction& instruction = code_.instructions[*index];
      if (instruction.guard != Instruction::none)
        require_block_free(value_of({.kind = Operand::Kind::reg, .index = instruction.guard}));
      const SymbolicValue value = evaluate(instruction);
      for (const int result : instruction.results) {
        if (result != Instruction::none) assign(result, value);
      }
    }
    return obstacle_;
  }

 private:
  [[nodiscard]] std::string cooperation_in(const Instruction& instruction) const {
    const auto is_shared = [&](const Operand& input) {
      return input.kind == Operand::Kind::variable &&
             code_.variables[input.index].space == StateSpace::shared;
    };
    if (instruction.space == StateSpace::shared || std::ranges::any_of(instruction.inputs, is_shared))
      return "it uses shared memory";
    if (instruction.op == Op::barrier) return "its threads meet at a barrier";
    if (instruction.op == Op::warp_exchange && !is_for_warps_) return "the lanes of its warps work together";
    if (instruction.op == Op::unknown)
      return fmt::format("the analysis cannot follow {:.60}", instruction.name);
    return {};
  }

  void require_block_free(const SymbolicValue& value) {
    const Polynomial dependent = value.dependent_part();
    if (dependent.terms().empty() || !obstacle_.empty()) return;
    obstacle_ = fmt::format("it sees more of its launch than blockIdx.{0} * blockDim.{0} + threadIdx.{0}",
                            axis_name(axis_of_dependence(dependent.terms().front())));
  }

  /// A block-free value of which nothing else is known.
  SymbolicValue opaque(bool varies) {
    return {varies ? Polynomial() : Polynomial::unknown(next_invariant_++), varies};
  }

  [[nodiscard]] SymbolicValue special_value(Special special, int axis) const {
    const auto unknown = [&](int first) { return Polynomial::unknown(first + axis); };
    const bool is_flat = is_for_warps_ && axis > 0;
    const Polynomial block_size = is_flat ? Polynomial::constant(1) : unknown(block_size_unknown);
    const auto most_blocks = static_cast<double>(axis == 0 ? detail::max_grid_x : detail::max_grid_yz);
    switch (special) {
      case Special::thread_index:
        if (is_flat) return constant_value(0);
        return {unknown(global_index_unknown) - unknown(block_index_unknown) * block_size, false, 64,
                max_threads_per_block - 1};
      case Special::block_size: return {block_size, false, 64, is_flat ? 1.0 : max_threads_per_block};
      // Where a block has one thread on an axis, blockIdx is the global index and gridDim counts the threads.
      case Special::block_index:
        return {unknown(is_flat ? global_index_unknown : block_index_unknown), false, 64, most_blocks - 1};
      case Special::grid_size:
        return is_flat ? SymbolicValue{{}, true}
                       : SymbolicValue{unknown(grid_size_unknown), false, 64, most_blocks};
      default: return {{}, true};
    }
  }

  SymbolicValue value_of(const Operand& operand) {
    if (operand.kind == Operand::Kind::constant) return constant_value(operand.bits);
    if (operand.kind == Operand::Kind::special) return special_value(operand.special, operand.index);
    if (operand.kind == Operand::Kind::variable) return opaque(false);
    // If no assignment has been seen yet, this assumes a block-free one, and `assign` holds them all to that.
    std::optional<SymbolicValue>& value = values_[operand.index];
    if (!value) value = opaque(true);
    return *value;
  }

  /// `value` as an instruction reads it: cut to `type`, and then extended to `bits`.
  SymbolicValue as_type(SymbolicValue value, Type type, int bits) {
    if (value.bits < type.bits) require_block_free(value);
    if (value.bits < type.bits) value = opaque(value.varies);
    if (const auto constant = value.known.as_constant(); constant && !value.varies)
      value = constant_value(extend(*constant, type.bits, type.is_signed()));
    else if (bits > type.bits && !value.fits(type.bits, type.is_signed())) {
      // The low bits are all that the polynomial tells, so a sum that has wrapped cannot be followed further.
      value.bits = type.bits;
      require_block_free(value);
      value = opaque(value.varies);
    }
    value.bits = bits;
    if (!value.fits(bits, false)) value.largest = INFINITY;
    return value;
  }

  SymbolicValue input(const Instruction& instruction, std::size_t position) {
    return as_type(value_of(instruction.inputs[position]), instruction.type, instruction.type.bits);
  }

  static SymbolicValue sum(const SymbolicValue& a, const SymbolicValue& b) {
    return {a.known + b.known, a.varies || b.varies, a.bits, a.largest + b.largest};
  }

  SymbolicValue product(const SymbolicValue& a, const SymbolicValue& b) {
    // The part of one factor that varies is multiplied by all of the other.
    if (a.varies) require_block_free(b);
    if (b.varies) require_block_free(a);
    const bool is_bounded = std::isfinite(a.largest) && std::isfinite(b.largest);
    return {a.known * b.known, a.varies || b.varies, a.bits, is_bounded ? a.largest * b.largest : INFINITY};
  }

  SymbolicValue multiply_add(const Instruction& instruction) {
    const Type type = instruction.type;
    const int bits = instruction.op == Op::multiply_wide ? std::min(2 * type.bits, 64) : type.bits;
    SymbolicValue result = product(as_type(value_of(instruction.inputs[0]), type, bits),
                                   as_type(value_of(instruction.inputs[1]), type, bits));
    if (instruction.inputs.size() == 2) return result;
    return sum(result,
               as_type(value_of(instruction.inputs[2]), {type.kind, static_cast<std::uint8_t>(bits)}, bits));
  }

  /// Follows `value & mask` if the mask keeps all of the value, or only what is the same in every warp.
  std::optional<SymbolicValue> masked(const SymbolicValue& value, std::uint64_t mask) {
    if ((mask & (mask + 1)) == 0 && value.largest <= static_cast<double>(mask) && mask <= UINT32_MAX)
      return value;
    const auto is_multiple_of_warp = [](const Polynomial::Term& term) {
      return std::ranges::count(term.unknowns, block_size_unknown) > 0;
    };
    if (is_for_warps_ && mask < warp_size &&
        std::ranges::all_of(value.dependent_part().terms(), is_multiple_of_warp))
      return opaque(value.varies);
    return std::nullopt;
  }

  /// The result of an instruction that a polynomial can express, if this is one.
  std::optional<SymbolicValue> follow(const Instruction& instruction) {
    const int bits = instruction.type.bits;
    const auto constant_input = [&] {
      const SymbolicValue second = value_of(instruction.inputs[1]);
      const bool is_whole = !second.varies && std::isfinite(second.largest);
      return is_whole || instruction.inputs[1].kind == Operand::Kind::constant ? second.known.as_constant()
                                                                               : std::nullopt;
    };
    const auto negated = [&](std::size_t position) {
      return product(input(instruction, position), constant_value(UINT64_MAX));
    };
    switch (instruction.op) {
      case Op::move:
        return instruction.space == StateSpace::generic ? std::optional(input(instruction, 0)) : std::nullopt;
      case Op::convert: return as_type(value_of(instruction.inputs[0]), instruction.source_type, bits);
      case Op::add: return sum(input(instruction, 0), input(instruction, 1));
      case Op::subtract: return sum(input(instruction, 0), negated(1));
      case Op::negate: return negated(0);
      case Op::bit_not: return sum(negated(0), constant_value(UINT64_MAX));
      case Op::multiply:
      case Op::multiply_wide: return multiply_add(instruction);
      case Op::shift_left:
        if (const auto shift = constant_input(); shift && std::cmp_less(*shift, bits))
          return product(input(instruction, 0), constant_value(std::uint64_t{1} << *shift));
        return std::nullopt;
      case Op::compare:
        // The compiler writes `a + b == 0` as `a == -b`. Equality depends only on the difference.
        if (instruction.comparison > Relation::not_equal) return std::nullopt;
        require_block_free(sum(input(instruction, 0), negated(1)));
        return opaque(true);
      case Op::bit_and:
        if (const auto mask = constant_input()) return masked(input(instruction, 0), *mask);
        return std::nullopt;
      default: return std::nullopt;
    }
  }

  SymbolicValue evaluate(const Instruction& instruction) {
    constexpr std::size_t most_terms = 24;
    constexpr std::size_t highest_degree = 8;
    const auto is_plain = [&](const Operand& operand) {
      return operand.kind != Operand::Kind::special &&
             (operand.kind != Operand::Kind::reg || value_of(operand).is_block_free());
    };
    // Most instructions never see the launch, and need no algebra.
    const bool needs_algebra =
        instruction.op == Op::move || !std::ranges::all_of(instruction.inputs, is_plain);
    if (std::optional<SymbolicValue> value = needs_algebra ? follow(instruction) : std::nullopt) {
      const std::vector<Polynomial::Term>& terms = value->known.terms();
      const auto is_too_long = [](const Polynomial::Term& term) {
        return term.unknowns.size() > highest_degree;
      };
      if (terms.size() > most_terms || std::ranges::any_of(terms, is_too_long)) require_block_free(*value);
      if (!value->fits(value->bits, false)) value->largest = INFINITY;
      const bool is_worth_keeping = !value->is_block_free() || (!value->varies && value->known.as_constant());
      return is_worth_keeping ? *value : opaque(value->varies);
    }

    const bool reads_argument = instruction.op == Op::load && instruction.lanes == 1 &&
                                instruction.inputs[0].kind == Operand::Kind::variable &&
                                std::cmp_less(instruction.inputs[0].index, code_.parameter_count);
    bool varies =
        (!instruction.is_integer_arithmetic() && !reads_argument) || instruction.results.size() != 1;
    for (const Operand& operand : instruction.inputs) {
      const SymbolicValue value = value_of(operand);
      require_block_free(value);
      varies = varies || value.varies;
    }
    return opaque(varies);
  }

  /// A register with several assignments, such as a loop's counter, keeps the part that they all share.
  void assign(int reg, const SymbolicValue& value) {
    std::optional<SymbolicValue>& known = values_[reg];
    // A narrow result also fills the upper bits of a wider register, and the polynomial says nothing of
    // those.
    if (value.bits < code_.register_bits[reg]) require_block_free(value);
    if (!known && assignments_[reg] == 1) {
      known = value;
    } else if (!known) {
      known = SymbolicValue{value.dependent_part(), true, value.is_block_free() ? 64 : value.bits};
    } else {
      require_block_free({known->known - value.known, true, code_.register_bits[reg]});
    }
  }

  const KernelCode& code_;
  bool is_for_warps_;
  std::vector<std::optional<SymbolicValue>> values_;  // by register
  std::vector<int> assignments_;                      // by register
  int next_invariant_ = first_invariant;
  std::string obstacle_;
};

}  // namespace

std::string obstacle_to_proof(const KernelCode& code, ProvedBlocks blocks) {
  return Proof(code, blocks).run();
}

}  // namespace autotune::analysis
