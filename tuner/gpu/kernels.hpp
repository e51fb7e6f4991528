// The tuner's own kernels. Each function queues work on `stream` and returns.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "core/agreement.hpp"
#include "core/element.hpp"
#include "core/pattern.hpp"

namespace autotune::device {

/// Element i depends on the pattern and on i alone.
void fill(void* data, std::size_t count, Element element, const Pattern& pattern, cudaStream_t stream);

/// Copies `count` pieces of `width` bytes, whose starts are a stride apart. cudaMemcpy2D is far slower on
/// such narrow rows.
void copy_field(std::byte* to, std::size_t to_stride, const std::byte* from, std::size_t from_stride,
                std::size_t width, std::size_t count, cudaStream_t stream);

/// Fills the shared memory of every SM with `word`, which the next kernel finds there.
void fill_shared_memory(std::uint32_t word, cudaStream_t stream);

struct Comparison {
  const std::byte* got = nullptr;
  const std::byte* want = nullptr;
  std::size_t count = 0;
  Element element = Element::uint8;
  bool exact = true;
  Tolerance tolerance;
  const std::byte* initial = nullptr;  // If the change is judged too, this is what both began as.
  ChangeTolerance change{};
};

/// All zero if everything agreed.
struct Mismatch {
  unsigned long long count;
  unsigned long long inverted_first;  // ~index, so that zero is the identity of atomicMax
};

/// Adds to `mismatches`, in device memory, one for each comparison.
void compare(const Comparison* comparisons, std::size_t count, Mismatch* mismatches, cudaStream_t stream);

/// Adds to `summary`, in device memory.
void summarize(const void* data, const void* initial, std::size_t count, Element element, Summary* summary,
               cudaStream_t stream);

/// Mixes each row of `lanes` elements into its entry of `hashes`.
void hash_rows(const void* data, std::size_t rows, std::size_t lanes, Element element, std::uint64_t* hashes,
               cudaStream_t stream);

/// Holds the stream until the host sets `*opened`, in mapped memory, to `ticket` or beyond; 2 ms at most.
void gate(const volatile unsigned* opened, unsigned ticket, cudaStream_t stream);

/// Pushes everything out of L2 by reading `data`, which leaves no dirty lines for the next kernel to write
/// back.
void evict(void* data, std::size_t bytes, cudaStream_t stream);

/// Spins for a few time slices, and stores the longest that it was kept off the GPU.
void watch_for_preemption(unsigned long long* longest_gap_ns, cudaStream_t stream);

}  // namespace autotune::device
