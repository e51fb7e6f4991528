// Interprets the statistics that a check on the GPU returns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/agreement.hpp"
#include "core/backend.hpp"

namespace autotune {

/// The smallest guard band on each side of a buffer.
inline constexpr std::uint64_t guard_bytes = std::uint64_t{512} << 10U;

/// The spec's tolerance, or one that scales with the type and with the reference's typical magnitude.
Tolerance tolerance_for(const Buffer& buffer, const Summary& reference,
                        TestData::Kind data = TestData::Kind::usual);

/// How closely a buffer that starts with data must change as the reference did.
ChangeTolerance change_tolerance_for(const Buffer& buffer, const Summary& reference);

/// One step of an 8-bit float is an eighth or a quarter of its value, which could hide a real fault. Rounding
/// takes that step only rarely. So this returns how many of `count` elements may differ at all, if that is
/// limited.
std::optional<std::uint64_t> most_inexact_elements(const Buffer& buffer, std::uint64_t count);

/// Loosens the check of a buffer that `follows_spread` by one step. Returns false if it has no floats, or if
/// its outputs already may differ by more than rounding explains.
bool widen_tolerance(Buffer& buffer);

WrittenRange written_range(const Summary& summary);

/// Returns why the baseline's output is useless as a reference, or "". There is one summary per buffer.
std::string weakness(const std::vector<Buffer>& buffers, const std::vector<Summary>& reference);

/// For `compare: "sum"`: returns how the sums differ, or an empty string.
std::string compare_sums(const Buffer& buffer, const Summary& got, const Summary& want,
                         TestData::Kind data = TestData::Kind::usual);

/// An element, as a person would write it.
std::string format_element(Element element, std::uint64_t bits);

/// If a launch has more threads, or a buffer more elements, than an `int` can count, this says so.
std::string beyond_32_bits(const std::vector<Buffer>& buffers, const KernelCall& call);

/// The device memory that a workload takes, with its guard bands and copies. Saturates.
std::uint64_t memory_needed(const Workload& workload);

/// The memory, with its guard bands, that must lie where it did in the program.
std::vector<AddressRange> kept_addresses(const Workload& workload);

/// The bytes that a launch must move, if it touches each element of each buffer once. It is 0 if unknown.
double bytes_moved(const Workload& workload);

}  // namespace autotune
