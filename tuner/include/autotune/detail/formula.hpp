// Parsed expressions and their one evaluator: Python's integer semantics on checked 64-bit values.
#pragma once

#include <cstdint>
#include <limits>

namespace autotune::detail {

// Generated headers hold these by number: append, never reorder.
enum class Op : std::uint8_t {
  constant,
  variable,
  conditional,
  logical_and,
  logical_or,
  next_pow2,
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  ceil_div,
  modulo,
  power,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  less,
  less_equal,
  equal,
  not_equal,
  min,
  max,
};

/// One operation. `a`, `b` and `c` index its operands in the same array; `value` is a constant or a slot.
struct Node {
  Op op;
  int a;
  int b;
  int c;
  std::int64_t value;
};

/// Evaluates the formulas in one array of nodes. A failure gives 0 and leaves its reason in error().
class FormulaEvaluator {
 public:
  constexpr FormulaEvaluator(const Node* nodes, const std::int64_t* variables)
      : nodes_(nodes), variables_(variables) {}

  [[nodiscard]] constexpr const char* error() const { return error_; }

  std::int64_t operator()(int root) {
    const Node& node = nodes_[root];
    if (node.op == Op::constant) return node.value;
    if (node.op == Op::variable) return variables_[node.value];
    const std::int64_t a = (*this)(node.a);
    switch (node.op) {
      case Op::conditional: return (*this)(a != 0 ? node.b : node.c);
      case Op::logical_and: return a != 0 ? (*this)(node.b) : a;
      case Op::logical_or: return a != 0 ? a : (*this)(node.b);
      case Op::next_pow2: return next_pow2(a);
      default: return binary(node.op, a, (*this)(node.b));
    }
  }

 private:
  std::int64_t fail(const char* reason) {
    if (error_ == nullptr) error_ = reason;
    return 0;
  }
  std::int64_t overflow() { return fail("the result does not fit in 64 bits"); }

  std::int64_t binary(Op op, std::int64_t a, std::int64_t b) {
    std::int64_t result = 0;
    switch (op) {
      case Op::add: return __builtin_add_overflow(a, b, &result) ? overflow() : result;
      case Op::subtract: return __builtin_sub_overflow(a, b, &result) ? overflow() : result;
      case Op::multiply: return multiply(a, b);
      case Op::power: return power(a, b);
      case Op::shift_left:
      case Op::shift_right: return shift(op, a, b);
      case Op::bit_and: return a & b;
      case Op::bit_or: return a | b;
      case Op::bit_xor: return a ^ b;
      case Op::less: return a < b ? 1 : 0;
      case Op::less_equal: return a <= b ? 1 : 0;
      case Op::equal: return a == b ? 1 : 0;
      case Op::not_equal: return a != b ? 1 : 0;
      case Op::min: return a < b ? a : b;
      case Op::max: return a < b ? b : a;
      default: return divide(op, a, b);
    }
  }

  std::int64_t multiply(std::int64_t a, std::int64_t b) {
    std::int64_t result = 0;
    return __builtin_mul_overflow(a, b, &result) ? overflow() : result;
  }

  std::int64_t divide(Op op, std::int64_t a, std::int64_t b) {
    if (b == 0) return fail("division by zero");
    if (b == -1) return op == Op::modulo ? 0 : multiply(a, -1);
    const std::int64_t quotient = a / b;
    const std::int64_t remainder = a % b;
    if (remainder == 0) return op == Op::modulo ? 0 : quotient;
    const bool negative = (remainder < 0) != (b < 0);
    switch (op) {
      case Op::floor_divide: return negative ? quotient - 1 : quotient;
      case Op::ceil_div: return negative ? quotient : quotient + 1;
      case Op::modulo: return negative ? remainder + b : remainder;
      default: return fail("'/' does not divide exactly; use '//' or ceil_div()");
    }
  }

  std::int64_t power(std::int64_t base, std::int64_t exponent) {
    if (exponent < 0) return fail("a negative exponent");
    std::int64_t result = 1;
    for (; exponent != 0; exponent >>= 1) {
      if ((exponent & 1) != 0) result = multiply(result, base);
      if (exponent > 1) base = multiply(base, base);
    }
    return result;
  }

  std::int64_t shift(Op op, std::int64_t a, std::int64_t bits) {
    if (bits < 0) return fail("a negative shift");
    if (op == Op::shift_right) return a >> (bits < 63 ? bits : 63);
    for (; bits != 0 && a != 0; --bits) a = multiply(a, 2);
    return a;
  }

  std::int64_t next_pow2(std::int64_t a) {
    std::int64_t result = 1;
    while (result != 0 && result < a) result = multiply(result, 2);
    return result;
  }

  const Node* nodes_;
  const std::int64_t* variables_;
  const char* error_ = nullptr;
};

}  // namespace autotune::detail
