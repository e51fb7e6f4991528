#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/int_overflow.hpp"
#include "analysis/kernel_code.hpp"

namespace autotune::analysis {

/// A launch to trace. A pointer among the arguments holds the `buffer_address` of the buffer that it means.
struct TracedLaunch {
  Dims grid;
  Dims block;
  std::vector<std::string> arguments;  // the bytes of each parameter; one that is missing is unknown
  /// By buffer: the value that a load gives, for a buffer of indices. All other data is unknown.
  std::vector<std::optional<std::uint64_t>> contents;
};

std::uint64_t buffer_address(std::size_t buffer);

/// One load, store or atomic of a thread, in a buffer or in shared memory.
struct TracedAccess {
  bool is_shared = false;
  std::size_t target = 0;              // It is a buffer's number, or that of a shared variable in the code.
  std::optional<std::int64_t> offset;  // It counts bytes, or a texture's elements. Data may leave it unknown.
  int bytes = 0;
  bool writes = false;
  bool is_per_thread = false;   // The address depends on threadIdx.
  bool is_per_block = false;    // It depends on blockIdx.
  bool follows_data = false;    // It depends on TracedLaunch::contents.
  bool is_after_guess = false;  // Some branch on the way here was guessed.
  /// The thread may never get here, because a branch on the way compared its index with an unknown value.
  bool may_be_skipped = false;

  /// Whether this is the thread's own share of the problem, as `y[i]` is.
  [[nodiscard]] bool is_own_work() const { return !is_shared && is_per_thread && is_per_block; }
};

struct ThreadTrace {
  std::vector<TracedAccess> accesses;
  std::uint64_t steps = 0;
  bool is_complete = false;   // The thread ended within the limit on steps.
  bool has_guesses = false;   // Some branch depended on something unknown.
  InstructionSet overflowed;  // These instructions overflowed 32 bits.
  bool is_spoiled = false;    // A branch, an address or a stored value depended on one that is not harmless.
};

/// Runs the integer arithmetic of one thread on the CPU, to see which addresses it touches. Compilers unroll
/// and rewrite loops past recognition, so this finds a kernel's shape far more often than reading its code
/// does.
///
///     Tracer tracer(code);
///     for (const TracedAccess& access : tracer.run(launch, {last_block, 0, 0}, {0, 0, 0}).accesses) ...
///
/// What the thread loads is unknown. A branch on something unknown is guessed, so a trace is one path that
/// the thread may take. Traces guide guesses and refusals, and prove nothing.
class Tracer {
 public:
  struct Options {
    std::uint64_t most_steps = 0;  // With 0, it is enough for the whole code and some short loops.
    unsigned guesses = 0;          // Each number guesses branches in another way. 0 runs guarded code first.
    bool (*stop_at)(const TracedAccess&) = nullptr;
    const InstructionSet* harmless_overflows = nullptr;  // Overflows are followed only if this is set.
  };

  explicit Tracer(const KernelCode& code) : code_(code) {}

  [[nodiscard]] const KernelCode& code() const { return code_; }

  [[nodiscard]] ThreadTrace run(const TracedLaunch& launch, Dims block_index, Dims thread_index,
                                const Options& options) const;
  [[nodiscard]] ThreadTrace run(const TracedLaunch& launch, Dims block_index, Dims thread_index) const {
    return run(launch, block_index, thread_index, Options{0, 0, nullptr, nullptr});
  }

 private:
  const KernelCode& code_;
};

/// The index of the first thread of a block, or of the first block of a grid.
inline constexpr Dims origin{0, 0, 0};

}  // namespace autotune::analysis
