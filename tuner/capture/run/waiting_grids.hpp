#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <thread>
#include <utility>

#include "capture/run/cuda_calls.hpp"

namespace autotune::inject {

/// Works out whether kernels that wait could keep another stream's kernel off the GPU.
///
/// A kernel may spin until one in another stream has run. That works while some SM has room for a block of
/// the second kernel. A winner takes other room than the launch that it replaces, so it might never start.
///
///     WaitingGrids grids(gpu);
///     grids.add(call, may_wait);               // for each launch in one context
///     if (!grids.can_block_a_stream()) ...     // a winner is safe
///
/// A launch counts for ever, since the host does not know when it ends.
class WaitingGrids {
 public:
  explicit WaitingGrids(const Gpu& gpu)
      : sm_count_(static_cast<std::uint64_t>(gpu.model.sm_count)),
        sm_threads_(static_cast<std::uint64_t>(gpu.max_threads_per_sm)) {}

  /// Whether all of the launch's blocks might be resident together. A later kernel queues behind the blocks
  /// of a larger grid, so such a grid cannot be waiting for one.
  [[nodiscard]] bool may_be_resident(const Shape& shape) const {
    const std::uint64_t blocks_per_sm = sm_threads_ / std::max<std::uint64_t>(shape.block.volume(), 1);
    return shape.grid.volume() <= sm_count_ * blocks_per_sm;
  }

  /// Call this from the thread that launches, since each thread may have a default stream of its own.
  void add(const LaunchCall& call, bool may_wait) {
    const auto owner = call.stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id();
    std::uint64_t& largest = largest_grids_[{call.stream == CU_STREAM_LEGACY ? nullptr : call.stream, owner}];
    const std::uint64_t blocks = call.shape.grid.volume();
    if (!may_wait || !may_be_resident(call.shape) || blocks <= largest) return;
    if (blocks > std::ranges::max(largest_grids_ | std::views::values)) largest_waiter_ = call.symbol;
    waiting_blocks_ += blocks - std::exchange(largest, blocks);
  }

  /// Whether there are several streams, and enough blocks that may wait to put one on every SM. An empty SM
  /// has room for any block.
  [[nodiscard]] bool can_block_a_stream() const {
    return largest_grids_.size() > 1 && waiting_blocks_ >= sm_count_;
  }

  /// The symbol of the kernel with the most blocks that may wait.
  [[nodiscard]] const std::string& largest_waiter() const { return largest_waiter_; }

 private:
  std::uint64_t sm_count_;
  std::uint64_t sm_threads_;
  /// A stream runs one kernel at a time, so only its largest grid that may wait counts.
  std::map<std::pair<CUstream, std::thread::id>, std::uint64_t> largest_grids_;
  std::uint64_t waiting_blocks_ = 0;  // It is the sum of those.
  std::string largest_waiter_;
};

}  // namespace autotune::inject
