#include "core/random_bits.hpp"
#include "gpu/elements.hpp"
#include "gpu/grid_stride.cuh"
#include "gpu/kernels.hpp"

namespace autotune::device {
namespace {

/// Rounds down to a floating-point type, so that a value below a range's end stays below it.
__device__ std::uint64_t bits_below(Element element, double value) {
  if (element == Element::float64) return static_cast<std::uint64_t>(__double_as_longlong(value));
  const float single = __double2float_rd(value);
  if (element == Element::float16) return __half_as_ushort(__float2half_rd(single));
  const unsigned bits = __float_as_uint(single);
  return element == Element::float32 ? bits : (bits + (single < 0 ? 0xffffU : 0)) >> 16U;
}

__device__ std::uint64_t element_at(std::size_t i, const Codec& codec, const Pattern& pattern) {
  if (const int mark = pattern.mark_of(i)) return mark == 1 ? pattern.first_mark : pattern.second_mark;
  if (pattern.kind == Pattern::Kind::constant) return pattern.bits;
  if (pattern.kind == Pattern::Kind::offsets) return pattern.offset_at(i);
  const std::uint64_t random = random_bits(pattern.bits, i);
  if (pattern.kind == Pattern::Kind::any_bits)
    return codec.element == Element::boolean ? random & 1U : random;
  if (codec.is_float && codec.bytes == 1) return codec.float8_below(pattern.real_at(i));
  if (codec.is_float) return bits_below(codec.element, pattern.real_at(i));
  if (pattern.kind == Pattern::Kind::magnitudes)
    return static_cast<std::uint64_t>(__double2ll_rn(pattern.real_at(i)));
  const auto span = static_cast<std::uint64_t>(pattern.high - pattern.low);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(pattern.low)) + __umul64hi(random, span);
}

__global__ void fill_kernel(void* data, std::size_t count, Codec codec, Pattern pattern) {
  for (std::size_t i = first_item(); i < count; i += item_stride())
    codec.store(data, i, element_at(i, codec, pattern));
}

__global__ void copy_field_kernel(std::byte* to, std::size_t to_stride, const std::byte* from,
                                  std::size_t from_stride, std::size_t width, std::size_t bytes) {
  for (std::size_t i = first_item(); i < bytes; i += item_stride())
    to[i / width * to_stride + i % width] = from[i / width * from_stride + i % width];
}

__global__ void fill_shared_kernel(std::uint32_t word, unsigned words) {
  extern __shared__ volatile std::uint32_t shared_words[];  // NOLINT(modernize-avoid-c-arrays)
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) shared_words[i] = word;
}

}  // namespace

void fill_shared_memory(std::uint32_t word, cudaStream_t stream) {
  // A block that takes all the shared memory has an SM to itself, and twice as many as there are SMs reach
  // them all.
  const int bytes = std::max(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
                             attribute(cudaDevAttrMaxSharedMemoryPerBlock));
  AUTOTUNE_CUDA(cudaFuncSetAttribute(fill_shared_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  fill_shared_kernel<<<2 * attribute(cudaDevAttrMultiProcessorCount), 1024, bytes, stream>>>(
      word, bytes / sizeof word);
  AUTOTUNE_CUDA(cudaGetLastError());
}

void copy_field(std::byte* to, std::size_t to_stride, const std::byte* from, std::size_t from_stride,
                std::size_t width, std::size_t count, cudaStream_t stream) {
  copy_field_kernel<<<grid_for(width * count), block_threads, 0, stream>>>(to, to_stride, from, from_stride,
                                                                           width, width * count);
  AUTOTUNE_CUDA(cudaGetLastError());
}

void fill(void* data, std::size_t count, Element element, const Pattern& pattern, cudaStream_t stream) {
  fill_kernel<<<grid_for(count), block_threads, 0, stream>>>(data, count, Codec::of(element), pattern);
  AUTOTUNE_CUDA(cudaGetLastError());
}

}  // namespace autotune::device
