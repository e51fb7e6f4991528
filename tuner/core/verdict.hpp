// What to make of the numbers that come back from a check on the GPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/agreement.hpp"
#include "core/backend.hpp"

namespace autotune {

/// The least that is watched on each side of a buffer.
inline constexpr std::uint64_t guard_bytes = std::uint64_t{512} << 10U;

/// The spec's tolerance, or one that scales with the type and with the reference's typical magnitude.
Tolerance tolerance_for(const Buffer& buffer, const Summary& reference,
                        TestData::Kind data = TestData::Kind::usual);

/// How closely a buffer that starts with data must change as the reference did.
ChangeTolerance change_tolerance_for(const Buffer& buffer, const Summary& reference);

WrittenRange written_range(const Summary& summary);

/// Why a reference with these summaries, one for each buffer, proves nothing. Empty if it is sound.
std::string weakness(const std::vector<Buffer>& buffers, const std::vector<Summary>& reference);

/// For `compare: "sum"`: how the sums differ, or empty.
std::string compare_sums(const Buffer& buffer, const Summary& got, const Summary& want,
                         TestData::Kind data = TestData::Kind::usual);

/// An element, as a person would write it.
std::string format_element(Element element, std::uint64_t bits);

/// The device memory that a workload takes, with its guard bands and copies. Saturates.
std::uint64_t memory_needed(const Workload& workload);

/// The bytes that a launch must move, if it touches each element of each buffer once.
double bytes_moved(const Workload& workload);

}  // namespace autotune
