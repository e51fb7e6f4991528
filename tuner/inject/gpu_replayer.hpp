#pragma once

#include "inject/calls.hpp"
#include "inject/snapshot.hpp"
#include "observe/replays.hpp"

namespace autotune::inject {

/// Whether `event` is reached within `patience`.
bool is_reached(const device::Event& event, Seconds patience);

class GpuReplayer final : public Replayer {
 public:
  /// Saves the memory. Throws Refusal if the GPU has no room.
  GpuReplayer(const LaunchCall& call, CUfunction function, std::span<const Allocation> memory,
              cudaStream_t stream);

  /// For each launch.
  void set_timeout(Seconds timeout) { timeout_ = timeout; }

  /// Runs the program's own launch, keeps its result, and returns roughly its time. Throws Refusal if it
  /// cannot be launched.
  double adopt();
  [[nodiscard]] std::uint64_t changed_words() const { return snapshot_.changed_words(); }

  void expect(const Shape& shape) override;
  Outcome check(const Shape& shape) override;
  double time_us(const Shape& shape) override;

  /// Leaves the memory as the program had it.
  void restore() { snapshot_.restore(); }

 private:
  cudaError_t run(const Shape& shape);

  const LaunchCall& call_;
  CUfunction function_;
  cudaStream_t stream_;
  Seconds timeout_{};
  Snapshot snapshot_;
  device::Event start_ = device::make_event();
  device::Event stop_ = device::make_event();
  device::PinnedArray<unsigned> opened_ = device::make_pinned_array<unsigned>(1);
};

}  // namespace autotune::inject
