#include "gpu/elements.hpp"
#include "gpu/grid_stride.cuh"
#include "gpu/kernels.hpp"

namespace autotune::device {
namespace {

// Their descriptions must fit the 4 KiB of a kernel's arguments.
constexpr std::size_t regions_per_launch = 24;
constexpr std::size_t vector_bytes = sizeof(uint4);

/// A comparison, cut into an unaligned head, whole 16-byte vectors, and a tail.
struct Region {
  Comparison what;
  Codec codec;
  std::size_t head;  // elements
  std::size_t vectors;
};

struct Regions {
  Region at[regions_per_launch];  // NOLINT(modernize-avoid-c-arrays): std::array has no device functions
};

Region region_of(const Comparison& comparison) {
  const Codec codec = Codec::of(comparison.element);
  const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(comparison.got) % vector_bytes;
  std::size_t head = std::min((vector_bytes - misalignment) % vector_bytes / codec.bytes, comparison.count);
  if (reinterpret_cast<std::uintptr_t>(comparison.want) % vector_bytes != misalignment)
    head = comparison.count;
  return {comparison, codec, head, (comparison.count - head) * codec.bytes / vector_bytes};
}

__device__ void check_element(const Region& region, std::size_t i, Mismatch& found) {
  if (element_agrees(region.what, region.codec, i)) return;
  ++found.count;
  found.inverted_first = max(found.inverted_first, ~static_cast<unsigned long long>(i));
}

// One region for each blockIdx.y. Equal vectors, by far the usual case, are never unpacked.
__global__ void compare_kernel(const __grid_constant__ Regions regions, Mismatch* mismatches) {
  const Region& region = regions.at[blockIdx.y];
  const std::size_t per_vector = vector_bytes / region.codec.bytes;
  const auto* got = reinterpret_cast<const uint4*>(region.what.got + region.head * region.codec.bytes);
  const auto* want = reinterpret_cast<const uint4*>(region.what.want + region.head * region.codec.bytes);

  Mismatch found{};
  for (std::size_t v = first_item(); v < region.vectors; v += item_stride()) {
    const uint4 a = got[v];
    const uint4 b = want[v];
    if (((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w)) == 0) continue;
    for (std::size_t k = 0; k < per_vector; ++k)
      check_element(region, region.head + v * per_vector + k, found);
  }
  const std::size_t vectorized = region.vectors * per_vector;
  for (std::size_t i = first_item(); i < region.what.count - vectorized; i += item_stride()) {
    check_element(region, i < region.head ? i : i + vectorized, found);
  }
  if (found.count == 0) return;
  atomicAdd(&mismatches[blockIdx.y].count, found.count);
  atomicMax(&mismatches[blockIdx.y].inverted_first, found.inverted_first);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
// CUDA 12 still targets Maxwell, which cannot add doubles atomically.
using ::atomicAdd;
__device__ void atomicAdd(double* total, double value) {  // NOLINT(readability-identifier-naming)
  auto* bits = reinterpret_cast<unsigned long long*>(total);
  for (unsigned long long seen = *bits;;) {
    const unsigned long long sum = __double_as_longlong(__longlong_as_double(seen) + value);
    const unsigned long long found = atomicCAS(bits, seen, sum);
    if (found == seen) return;
    seen = found;
  }
}
#endif

template <class T>
__device__ void add_across_warp(T* total, T value) {
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) value += __shfl_down_sync(~0U, value, lanes);
  if (threadIdx.x % warpSize == 0 && value != 0) atomicAdd(total, value);
}

__device__ void maximize_across_warp(unsigned long long* total, unsigned long long value) {
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2)
    value = max(value, __shfl_down_sync(~0U, value, lanes));
  if (threadIdx.x % warpSize == 0 && value != 0) atomicMax(total, value);
}

__global__ void summarize_kernel(const void* data, const void* initial, std::size_t count, Codec codec,
                                 Summary* total) {
  Summary mine;
  for (std::size_t i = first_item(); i < count; i += item_stride())
    add_element(mine, codec, codec.load(data, i), codec.load(initial, i));
  add_across_warp(&total->changed, mine.changed);
  add_across_warp(&total->numbers, mine.numbers);
  add_across_warp(&total->nonzero, mine.nonzero);
  add_across_warp(&total->exponents, mine.exponents);
  add_across_warp(&total->integer_sum, mine.integer_sum);
  add_across_warp(&total->float_sum, mine.float_sum);
  add_across_warp(&total->updates, mine.updates);
  add_across_warp(&total->update_exponents, mine.update_exponents);
  add_across_warp(&total->inexact, mine.inexact);
  maximize_across_warp(&total->highest_key, mine.highest_key);
  maximize_across_warp(&total->lowest_key, mine.lowest_key);
}

__global__ void hash_rows_kernel(const void* data, std::size_t rows, std::size_t lanes, Codec codec,
                                 std::uint64_t* hashes) {
  for (std::size_t row = first_item(); row < rows; row += item_stride())
    hashes[row] = hash_row(hashes[row], codec, data, row, lanes);
}

}  // namespace

void hash_rows(const void* data, std::size_t rows, std::size_t lanes, Element element, std::uint64_t* hashes,
               cudaStream_t stream) {
  hash_rows_kernel<<<grid_for(rows), block_threads, 0, stream>>>(data, rows, lanes, Codec::of(element),
                                                                 hashes);
  AUTOTUNE_CUDA(cudaGetLastError());
}

void compare(const Comparison* comparisons, std::size_t count, Mismatch* mismatches, cudaStream_t stream) {
  for (std::size_t done = 0; done < count; done += regions_per_launch) {
    const std::size_t batch = std::min(regions_per_launch, count - done);
    Regions regions{};
    std::size_t most_items = 0;
    for (std::size_t i = 0; i < batch; ++i) {
      regions.at[i] = region_of(comparisons[done + i]);
      most_items = std::max(most_items, regions.at[i].vectors + regions.at[i].head);
    }
    const dim3 grid(grid_for(most_items / 4), static_cast<unsigned>(batch));
    compare_kernel<<<grid, block_threads, 0, stream>>>(regions, mismatches + done);
    AUTOTUNE_CUDA(cudaGetLastError());
  }
}

void summarize(const void* data, const void* initial, std::size_t count, Element element, Summary* summary,
               cudaStream_t stream) {
  summarize_kernel<<<grid_for(count), block_threads, 0, stream>>>(data, initial, count, Codec::of(element),
                                                                  summary);
  AUTOTUNE_CUDA(cudaGetLastError());
}

}  // namespace autotune::device
