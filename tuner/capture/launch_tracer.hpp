#pragma once

#include <cstdint>
#include <vector>

#include "analysis/tracer.hpp"
#include "capture/capture.hpp"

namespace autotune {

/// Answers questions about a captured launch by tracing a few of its threads on the CPU, with the real
/// arguments. Like any trace, the answers guide and prove nothing. `code` must outlive it.
class LaunchTracer {
 public:
  LaunchTracer(const analysis::KernelCode& code, const CapturedLaunch& launch);

  /// Whether a block beyond the grid's end on that axis would touch memory of its own.
  [[nodiscard]] bool has_work_beyond_grid(int axis) const;

  /// Whether a thread does more when the grid has fewer blocks along x.
  [[nodiscard]] bool loops_over_grid() const;

  /// How far the launch reaches past a pointer among its arguments. Only its first and last working threads
  /// are traced, so the real launch may reach further.
  struct Reach {
    ArgumentPointer pointer;
    std::int64_t bytes = 0;
    bool is_surely_written = false;  // One of those threads writes there, whatever the data is.
  };
  [[nodiscard]] std::vector<Reach> reaches() const;

  /// A buffer in which even a block with no work leaves a result, such as a partial sum.
  struct BlockResult {
    ArgumentPointer pointer;
    std::int64_t bytes_per_block = 0;
  };
  [[nodiscard]] std::vector<BlockResult> block_results() const;

  /// What becomes of the work when an integer argument outgrows the block's side on an axis.
  enum class Excess : std::uint8_t {
    is_done,         // A loop or the next block does it, or the integer has nothing to do with the block.
    is_left_out,     // The integer bounds `threadIdx`, so it must be at most the side.
    is_not_checked,  // Threads beyond the block would have work whatever the integer is.
  };
  [[nodiscard]] Excess excess(std::size_t argument, std::size_t offset, std::size_t bytes, int axis) const;

 private:
  [[nodiscard]] analysis::TracedLaunch with_blocks(unsigned blocks) const;
  [[nodiscard]] std::vector<analysis::TracedAccess> accesses(const analysis::TracedLaunch& launch, Dims block,
                                                             Dims thread) const;

  analysis::Tracer tracer_;
  analysis::TracedLaunch launch_;
  std::vector<ArgumentPointer> pointers_;  // A traced access names its buffer by an index into these.
  std::vector<std::int64_t> room_;         // by pointer: the bytes from it to the end of its allocation
};

}  // namespace autotune
