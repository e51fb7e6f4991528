#pragma once

#include <cstdint>

#include "observe/replays.hpp"

namespace autotune {

/// Finds out how the kernel divides its work, searches the shapes that fit, and races the best against the
/// program's own. After the verdict `fatal`, the program's context is lost.
Retuning retune(const Intercepted& launch, Replayer& replayer, const Journal& journal, Budget budget,
                std::uint64_t seed);

/// A result with no trial but the program's own launch.
Retuning untried(const Shape& own, Retuning::Verdict verdict, std::string reason);

}  // namespace autotune
