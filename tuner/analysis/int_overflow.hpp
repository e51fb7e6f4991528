// Follows the overflows of 32-bit arithmetic through a traced thread. PTX adds and multiplies signed and
// unsigned numbers alike, so only a later use shows whether a result between 2^31 and 2^32 has overflowed.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>

#include "analysis/instruction.hpp"

namespace autotune::analysis {

using InstructionSet = std::set<const Instruction*>;

/// What the arithmetic behind a value has done to it.
struct OverflowState {
  bool needs_unsigned = false;  // It lies between 2^31 and 2^32.
  bool is_spoiled = false;      // It depends on an overflow that is not known to be harmless.
  bool is_hash = false;         // It depends on a harmless overflow, so more of them are expected.
};

struct WatchedInput {
  std::optional<std::uint64_t> bits;  // It is empty if the value is unknown.
  OverflowState state;
};

class OverflowWatch {
 public:
  /// The `harmless` instructions are meant to overflow.
  explicit OverflowWatch(const InstructionSet& harmless) : harmless_(harmless) {}

  /// Returns the state of what an instruction computes from these inputs.
  OverflowState state_of_result(const Instruction& instruction, const std::array<WatchedInput, 3>& inputs);

  /// The instructions that have overflowed so far.
  [[nodiscard]] const InstructionSet& overflowed() const { return overflowed_; }

 private:
  const InstructionSet& harmless_;
  InstructionSet overflowed_;
};

}  // namespace autotune::analysis
