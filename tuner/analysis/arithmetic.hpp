#pragma once

#include <cstdint>
#include <optional>

#include "analysis/instruction.hpp"

namespace autotune::analysis {

/// What an instruction that `is_integer_arithmetic` makes of its inputs. It is empty for a division by zero.
std::optional<std::uint64_t> compute(const Instruction& instruction, std::uint64_t a, std::uint64_t b,
                                     std::uint64_t c);

/// Whether it is a sum or a product in 32 bits whose exact result an `int` cannot hold. PTX adds signed and
/// unsigned numbers alike, so an `unsigned` counts as overflowing at half its range.
bool overflows_int(const Instruction& instruction, std::uint64_t a, std::uint64_t b, std::uint64_t c);

}  // namespace autotune::analysis
