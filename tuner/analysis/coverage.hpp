// How a launch's threads compare with the work that the kernel's bounds checks leave for them. A thread's
// coordinate on an axis is `blockIdx * blockDim + threadIdx`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/tracer.hpp"

namespace autotune::analysis {

using Coordinates = std::array<std::int64_t, 3>;

ThreadTrace trace_at(const Tracer& tracer, const TracedLaunch& launch, const Coordinates& coordinates,
                     const Tracer::Options& options);

/// Which accesses show that a thread has work.
using IsWork = bool (*)(const TracedAccess&);

struct WorkExtent {
  /// One more than the last coordinate that has work. It is empty if the kernel has no bounds check.
  std::optional<std::int64_t> threads;
  Coordinates working_thread{};  // It is the thread near the origin from which the search began.
};

/// How far along an axis threads have work, within the grid or beyond it. It is empty if no thread near the
/// origin has any, if the work is not a box, or if a thread runs too long to tell.
std::optional<WorkExtent> find_work_extent(const Tracer& tracer, const TracedLaunch& launch, int axis,
                                           IsWork is_work);

/// Returns the threads that an axis needs, if at most 40% of the launch's blocks along it would be enough.
std::optional<std::int64_t> find_surplus(const Tracer& tracer, const TracedLaunch& launch, int axis);

/// A buffer in which one more block along an axis would write elements that the launch leaves unwritten.
std::optional<std::size_t> find_unwritten_buffer(const Tracer& tracer, const TracedLaunch& launch, int axis,
                                                 const std::vector<std::int64_t>& buffer_bytes);

/// A read or a write outside its buffer by the launch's last thread, where a missing bounds check shows.
std::optional<TracedAccess> find_stray_access(const Tracer& tracer, const TracedLaunch& launch,
                                              const std::vector<std::int64_t>& buffer_bytes);

}  // namespace autotune::analysis
