// A PTX instruction, decoded as far as the analyses need it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/ptx_module.hpp"

namespace autotune::analysis {

enum class Op : std::uint8_t {
  // These compute on integers and predicates, and the analyses know their exact results.
  move,
  convert,
  add,
  subtract,
  multiply,  // A third input, if any, is added to the product. The same holds for the next two.
  multiply_wide,
  multiply_high,
  divide,
  remainder,
  negate,
  absolute,
  minimum,
  maximum,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  extract_bits,
  compare,
  select,

  /// Any other instruction whose results depend only on its own thread, such as floating-point arithmetic.
  compute,

  // The first input of these is an address, or the handle of a texture or a surface.
  load,
  store,
  atomic,
  texture,
  surface,

  branch,
  call,
  leave,  // It returns from a function.
  exit,

  warp_exchange,  // It is a shuffle, a vote or the like, among the lanes that a mask names.
  barrier,
  unknown,
};

enum class Relation : std::uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };

/// The special registers that give a thread's place in its launch.
enum class Special : std::uint8_t { thread_index, block_size, block_index, grid_size, lane, other };

struct Operand {
  enum class Kind : std::uint8_t { constant, reg, variable, special };
  Kind kind = Kind::constant;
  Special special = Special::other;
  int index = 0;           // It is a register's or a variable's number, or a special register's axis.
  std::uint64_t bits = 0;  // It is a constant, or an offset from a variable's address.
};

struct Instruction {
  static constexpr int none = -1;

  Op op = Op::unknown;
  Type type;
  Type source_type;  // A conversion reads its input as this. For a texture, it is the coordinates' type.
  Relation comparison = Relation::equal;
  StateSpace space = StateSpace::generic;
  int lanes = 1;  // A vector access has several elements.

  int guard = none;  // The instruction runs only if this predicate register differs from `guard_is_negated`.
  bool guard_is_negated = false;
  std::vector<int> results;  // Each is a register, or `none` for one that is thrown away.
  std::vector<Operand> inputs;
  std::int64_t offset = 0;  // It is added to the address.
  int target = none;        // It is where a branch or a call goes.

  std::string_view name;  // as it is written: "ld.global.f32"

  [[nodiscard]] bool is_integer_arithmetic() const { return op < Op::compute; }
  [[nodiscard]] bool accesses_memory() const { return op >= Op::load && op <= Op::atomic; }
  [[nodiscard]] int access_bytes() const { return lanes * type.bits / 8; }
};

/// Decodes a name such as `mad.lo.s32`. It leaves the operands empty.
Instruction decode_opcode(std::string_view name);

/// The low `bits` of a value, extended to 64 by its sign if the type has one.
constexpr std::uint64_t extend(std::uint64_t value, int bits, bool is_signed) {
  if (bits <= 0 || bits >= 64) return value;
  const auto unused = static_cast<unsigned>(64 - bits);
  return is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value << unused) >> unused)
                   : value << unused >> unused;
}

}  // namespace autotune::analysis
