// A spec's buffers suit its own arguments, and a program may pass others: a longer row, or a real buffer for
// a pointer that the spec leaves null. A probe can try those only on a spec that has memory to spare.
#pragma once

#include <string>
#include <vector>

#include "engine/launch_planner.hpp"

namespace autotune {

/// Two blocks cannot cover a row of this length. Spare buffers hold 128 such rows.
inline constexpr std::int64_t long_row = 1 << 16;

/// Whether the kernel reads or writes through a pointer that is null, or that shares another's buffer.
bool has_pointer_without_own_buffer(LaunchPlanner& planner);

/// The names of the null pointers that the kernel reads through, and that get made-up buffers.
std::vector<std::string> null_inputs(LaunchPlanner& planner);

/// No data can be made up for a null pointer to indices or lengths, since only the program knows which are
/// valid. This names such a pointer and the fix, or is empty.
std::string why_null_pointer_cannot_be_probed(LaunchPlanner& planner);

/// Returns the planner's spec with a buffer for each such pointer, and with millions of elements in every
/// buffer that can grow. The spec's own buffers keep their places.
Spec with_spare_buffers(LaunchPlanner& planner);

}  // namespace autotune
