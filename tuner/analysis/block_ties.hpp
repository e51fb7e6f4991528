// The two ways in which a kernel's code ties it to its block: by its indices, and by its shared arrays.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/tracer.hpp"

namespace autotune::analysis {

struct IndexTie {
  unsigned side = 0;
  /// Another side would write elements twice or not at all. If this is false, only reads show the tie, and
  /// blocks may be meant to read overlapping windows.
  bool is_certain = false;
};

/// Finds the block side at which a block's threads reach the elements of the next block, whatever blockDim
/// is. It is 256 for `blockIdx.x * 256 + threadIdx.x`.
std::optional<IndexTie> find_index_tie(const Tracer& tracer, TracedLaunch launch, int axis);

struct SharedOverrun {
  std::size_t variable = 0;  // in KernelCode::variables
  std::int64_t bytes_needed = 0;
};

/// A write past the end of a shared array by one of the last threads of a block. Dynamic shared memory is
/// held to `dynamic_bytes`, if that is given.
std::optional<SharedOverrun> find_shared_overrun(const Tracer& tracer, const TracedLaunch& launch,
                                                 std::optional<std::int64_t> dynamic_bytes);

/// The one-dimensional block that a kernel's use of shared memory is written for, if only one fits. In a
/// narrower block, threads read elements that none has written. In a wider one they do that too, or write
/// some that none reads.
std::optional<unsigned> find_block_that_fills_shared(const Tracer& tracer, TracedLaunch launch);

}  // namespace autotune::analysis
