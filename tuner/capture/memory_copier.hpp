#pragma once

#include <bitset>
#include <deque>
#include <future>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "capture/capture.hpp"
#include "capture/chunk_store.hpp"

namespace autotune {

/// A program's memory, as a capture reads it. CudaProgram asks the driver, and tests use the heap.
class ProgramMemory {
 public:
  virtual ~ProgramMemory() = default;

  /// The allocation that holds `address`, if the GPU can reach one there.
  virtual std::optional<CapturedRegion> allocation_at(std::uint64_t address) = 0;
  /// Every allocation lies within one of these. They only spare `allocation_at` most questions.
  virtual std::vector<AddressRange> mapped_ranges() = 0;
  virtual void read(const CapturedRegion& region, std::uint64_t offset, std::span<char> to) = 0;
};

/// Copies all the memory that a launch can reach. No types are known, so any aligned word that holds the
/// address of an allocation counts as a pointer. It keeps only a few chunks in memory, and writes nothing to
/// the GPU.
///
///     MemoryCopier copier(memory, store, launch);
///     copier.copy_inputs();
///     // The program's launch runs, and ends.
///     copier.copy_results();
///
/// Both throw Refusal if the launch is past a limit, or the disk has no room. Nothing else may use the GPU.
class MemoryCopier {
 public:
  /// The launch starts with its arguments, and with the regions that no pointer leads to, such as variables.
  MemoryCopier(ProgramMemory& memory, ChunkStore& store, CapturedLaunch& launch);

  /// Adds the allocation that holds `address` to the launch, and returns its index. Call it before
  /// `copy_inputs`.
  std::optional<std::size_t> include(std::uint64_t address);

  void copy_inputs();
  void copy_results();

 private:
  static constexpr unsigned zone_bits = 32;

  enum class Pass : std::uint8_t { inputs, results };

  struct StoredChunk {
    std::string hash;
    std::span<const std::uint64_t> words_to_scan;  // It is empty if the chunk can hold no new pointer.
  };

  /// A chunk that has been read from the GPU, and that another thread is hashing and writing.
  struct PendingChunk {
    std::size_t region = 0;
    std::vector<std::uint64_t> buffer;
    std::future<StoredChunk> stored;  // It comes last, so that its thread ends before the buffer is freed.
  };

  [[nodiscard]] bool may_be_pointer(std::uint64_t word) const;
  [[nodiscard]] std::optional<std::size_t> known_allocation(std::uint64_t address) const;
  std::optional<std::size_t> follow(std::uint64_t word);
  void scan(std::size_t region, std::span<const std::uint64_t> words, Pass pass);
  PendingChunk start_chunk(std::size_t region, std::uint64_t offset, Pass pass);
  void finish_oldest(std::deque<PendingChunk>& pending, Pass pass);
  void require_room_for_new_regions();
  void copy_regions(Pass pass);

  ProgramMemory& memory_;
  ChunkStore& store_;
  CapturedLaunch& launch_;
  std::size_t regions_with_disk_room_ = 0;  // The free disk has been checked for this many.
  std::uint64_t bytes_with_disk_room_ = 0;
  std::map<std::uint64_t, std::size_t> allocations_;  // It gives a region's index by its address.
  std::bitset<1U << 16U> mapped_zones_;               // A zone is 4 GiB of addresses.
  std::unordered_map<std::uint64_t, int> misses_;     // It counts, for each page, the words that led nowhere.
};

}  // namespace autotune
