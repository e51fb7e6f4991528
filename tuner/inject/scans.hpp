// Kernels that read through a program's memory. Each function queues work on `stream`, and all pointers are
// the GPU's.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace autotune::inject {

/// Two runs of bytes at the same offset from a multiple of 16.
struct BytePair {
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  unsigned long long bytes = 0;
};

/// All zero if nothing differs.
struct Difference {
  unsigned long long inverted_first;  // ~offset, so that zero is the identity of atomicMax
  unsigned long long end;             // past the last byte that differs
  unsigned long long words;           // of eight bytes; a byte at a ragged edge counts as one
};

/// Adds to `differences`, one for each pair.
void find_differences(const BytePair* pairs, std::size_t count, Difference* differences, cudaStream_t stream);

struct AddressRange {
  unsigned long long begin = 0;
  unsigned long long end = 0;
  unsigned is_pointed_to = 0;
};

/// Marks each of the sorted `ranges` that an aligned word of `memory` points into.
void find_pointers(AddressRange memory, AddressRange* ranges, std::size_t count, cudaStream_t stream);

}  // namespace autotune::inject
