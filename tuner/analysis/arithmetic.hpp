#pragma once

#include <cstdint>
#include <optional>

#include "analysis/instruction.hpp"

namespace autotune::analysis {

/// What an instruction that `is_integer_arithmetic` makes of its inputs. It is empty for a division by zero.
std::optional<std::uint64_t> compute(const Instruction& instruction, std::uint64_t a, std::uint64_t b,
                                     std::uint64_t c);

}  // namespace autotune::analysis
