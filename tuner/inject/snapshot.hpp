#pragma once

#include <span>
#include <string>
#include <vector>

#include "gpu/cuda.hpp"
#include "gpu/fenced_memory.hpp"
#include "inject/scans.hpp"
#include "observe/address_map.hpp"

namespace autotune::inject {

/// A program's memory as it was before a launch, and what its own launch makes of it. CUPTI's checkpoint is
/// not used: it cannot be compared, and it would rewind pinned memory under the program's other threads.
class Snapshot {
 public:
  /// Throws Refusal if the GPU has no room.
  Snapshot(std::span<const Allocation> allocations, cudaStream_t stream);

  /// Takes the memory as it is now for the right result. Throws Refusal if the GPU has no room.
  void adopt();
  /// How many eight-byte words the right result changes.
  [[nodiscard]] std::uint64_t changed_words() const;

  /// How the memory differs from the right result, or empty.
  [[nodiscard]] std::string compare();

  /// Queues copies over the bytes that the right result changes.
  void undo_result();
  /// Finds whatever has changed, and puts it back.
  void restore();

 private:
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::uint64_t changed_words = 0;

    [[nodiscard]] std::size_t bytes() const { return end - begin; }
  };
  struct Piece {
    std::byte* live = nullptr;
    std::size_t bytes = 0;
    const std::byte* before = nullptr;
    Span written;
    const std::byte* after = nullptr;  // of the written bytes
  };

  std::vector<Span> differences(const std::vector<BytePair>& pairs);
  std::vector<Span> changes();
  /// Copies each `a` into `store`, and points `b` there.
  void save(std::vector<BytePair>& pairs, device::FencedMemory& store) const;

  cudaStream_t stream_;
  std::vector<Piece> pieces_;
  // Fenced, so that a trial that runs past the program's memory cannot reach its copies.
  device::FencedMemory before_;
  device::FencedMemory after_;
  device::FencedMemory scratch_;
};

/// Which of `all` the words of `allocation` point into.
std::vector<std::size_t> pointers_in(const Allocation& allocation, std::span<const Allocation> all,
                                     cudaStream_t stream);

}  // namespace autotune::inject
