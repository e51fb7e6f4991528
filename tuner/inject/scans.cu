#include "gpu/grid_stride.cuh"
#include "inject/scans.hpp"

namespace autotune::inject {
namespace {

using device::first_item;
using device::item_stride;
using Offset = unsigned long long;

/// The bytes that one thread found to differ.
struct Span {
  Difference difference{};

  __device__ void add(Offset first, Offset last) {
    difference.inverted_first = max(difference.inverted_first, ~first);
    difference.end = max(difference.end, last + 1);
    ++difference.words;
  }
  /// `bits` is the exclusive or of the eight bytes at `offset`.
  __device__ void add_word(Offset offset, unsigned long long bits) {
    const auto word = static_cast<long long>(bits);
    if (bits != 0) add(offset + (__ffsll(word) - 1) / 8, offset + 7 - __clzll(word) / 8);
  }
};

/// Every lane of the warp calls it.
__device__ void add_warp_to(Difference& total, Difference own) {
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) {
    own.inverted_first = max(own.inverted_first, __shfl_down_sync(~0U, own.inverted_first, lanes));
    own.end = max(own.end, __shfl_down_sync(~0U, own.end, lanes));
    own.words += __shfl_down_sync(~0U, own.words, lanes);
  }
  if (threadIdx.x % warpSize != 0) return;
  atomicMax(&total.inverted_first, own.inverted_first);
  atomicMax(&total.end, own.end);
  atomicAdd(&total.words, own.words);
}

__global__ void differences_kernel(const BytePair* pairs, std::size_t count, Difference* differences) {
  for (std::size_t p = 0; p < count; ++p) {
    const BytePair pair = pairs[p];
    const Offset head = min(pair.bytes, -reinterpret_cast<Offset>(pair.a) % 16);
    const Offset vectors = (pair.bytes - head) / 16;
    const Offset tail = head + vectors * 16;

    Span span;
    for (Offset i = first_item(); i < vectors; i += item_stride()) {
      const ulonglong2 a = reinterpret_cast<const ulonglong2*>(pair.a + head)[i];
      const ulonglong2 b = reinterpret_cast<const ulonglong2*>(pair.b + head)[i];
      span.add_word(head + i * 16, a.x ^ b.x);
      span.add_word(head + i * 16 + 8, a.y ^ b.y);
    }
    const Offset edge = first_item() < head ? first_item() : tail + (first_item() - head);
    if (edge < pair.bytes && pair.a[edge] != pair.b[edge]) span.add(edge, edge);

    if (__any_sync(~0U, static_cast<int>(span.difference.words > 0)) != 0)
      add_warp_to(differences[p], span.difference);
  }
}

__global__ void pointers_kernel(const unsigned long long* words, std::size_t word_count, AddressRange* ranges,
                                std::size_t count) {
  const unsigned long long lowest = ranges[0].begin;
  const unsigned long long highest = ranges[count - 1].end;
  for (std::size_t i = first_item(); i < word_count; i += item_stride()) {
    const unsigned long long word = words[i];
    if (word < lowest || word >= highest) continue;
    std::size_t low = 0;
    for (std::size_t high = count; high - low > 1;) {
      const std::size_t middle = (low + high) / 2;
      (ranges[middle].begin <= word ? low : high) = middle;
    }
    if (word < ranges[low].end) ranges[low].is_pointed_to = 1;
  }
}

}  // namespace

void find_differences(const BytePair* pairs, std::size_t count, Difference* differences,
                      cudaStream_t stream) {
  differences_kernel<<<device::grid_for(std::size_t{1} << 30U), device::block_threads, 0, stream>>>(
      pairs, count, differences);
  AUTOTUNE_CUDA(cudaGetLastError());
}

void find_pointers(AddressRange memory, AddressRange* ranges, std::size_t count, cudaStream_t stream) {
  const unsigned long long first = (memory.begin + 7) / 8;
  if (count == 0 || memory.end / 8 <= first) return;
  const std::size_t words = memory.end / 8 - first;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
  const auto* start = reinterpret_cast<const unsigned long long*>(first * 8);
  pointers_kernel<<<device::grid_for(words), device::block_threads, 0, stream>>>(start, words, ranges, count);
  AUTOTUNE_CUDA(cudaGetLastError());
}

}  // namespace autotune::inject
