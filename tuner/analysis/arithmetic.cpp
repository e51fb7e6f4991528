#include "analysis/arithmetic.hpp"

#include <algorithm>

namespace autotune::analysis {
namespace {

// It holds every signed and unsigned value of 64 bits, so one comparison or division serves both.
__extension__ using Exact = __int128;
__extension__ using UnsignedExact = unsigned __int128;

Exact exact(std::uint64_t bits, Type type) {
  const std::uint64_t extended = extend(bits, type.bits, type.is_signed());
  return type.is_signed() ? Exact{static_cast<std::int64_t>(extended)} : Exact{extended};
}

bool holds(Relation comparison, Exact a, Exact b) {
  switch (comparison) {
    case Relation::equal: return a == b;
    case Relation::not_equal: return a != b;
    case Relation::less: return a < b;
    case Relation::less_equal: return a <= b;
    case Relation::greater: return a > b;
    default: return a >= b;
  }
}

}  // namespace

std::optional<std::uint64_t> compute(const Instruction& instruction, std::uint64_t a, std::uint64_t b,
                                     std::uint64_t c) {
  const Type type = instruction.type;
  const Exact left = exact(a, type);
  const Exact right = exact(b, type);
  const auto result = [&](auto value) {
    return extend(static_cast<std::uint64_t>(value), type.bits, type.is_signed());
  };
  const auto product = [&] { return static_cast<UnsignedExact>(left) * static_cast<UnsignedExact>(right); };
  const std::uint32_t shift = std::min<std::uint32_t>(static_cast<std::uint32_t>(b), type.bits);
  switch (instruction.op) {
    case Op::move: return result(a);
    case Op::convert: return result(exact(a, instruction.source_type));
    case Op::add: return result(a + b);
    case Op::subtract: return result(a - b);
    case Op::multiply: return result(a * b + c);
    case Op::multiply_wide: return static_cast<std::uint64_t>(product()) + c;
    case Op::multiply_high: return result((product() >> type.bits) + c);
    case Op::divide: return right == 0 ? std::nullopt : std::optional(result(left / right));
    case Op::remainder: return right == 0 ? std::nullopt : std::optional(result(left % right));
    case Op::negate: return result(-left);
    case Op::absolute: return result(left < 0 ? -left : left);
    case Op::minimum: return result(std::min(left, right));
    case Op::maximum: return result(std::max(left, right));
    case Op::shift_left: return result(UnsignedExact{a} << shift);
    case Op::shift_right: return result(left >> shift);
    case Op::bit_and: return result(a & b);
    case Op::bit_or: return result(a | b);
    case Op::bit_xor: return result(a ^ b);
    case Op::bit_not: return result(~a);
    case Op::extract_bits:
      return c % 256 == 0 ? 0 : extend(result(left >> shift), static_cast<int>(c % 256), type.is_signed());
    case Op::compare: return holds(instruction.comparison, left, right) ? 1 : 0;
    case Op::select: return (c & 1U) != 0 ? a : b;
    default: return std::nullopt;
  }
}

}  // namespace autotune::analysis
