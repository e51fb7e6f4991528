#include "device/elements.cuh"
#include "device/kernels.hpp"
#include "model/mix.hpp"

namespace autotune::device {
namespace {

__device__ std::uint64_t element_at(std::size_t i, const Codec& codec, const Pattern& pattern) {
  if (pattern.kind == Pattern::Kind::constant) return pattern.bits;
  const std::uint64_t random = mix(pattern.bits, i);
  if (pattern.kind == Pattern::Kind::any_bits)
    return codec.element == Element::boolean ? random & 1U : random;
  if (codec.is_float) {
    const double unit = static_cast<double>(random >> 11U) * 0x1p-53;
    return codec.bits_below(pattern.low + unit * (pattern.high - pattern.low));
  }
  const auto span = static_cast<std::uint64_t>(pattern.high - pattern.low);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(pattern.low)) + __umul64hi(random, span);
}

__global__ void fill_kernel(void* data, std::size_t count, Codec codec, Pattern pattern) {
  for (std::size_t i = first_item(); i < count; i += item_stride())
    codec.store(data, i, element_at(i, codec, pattern));
}

}  // namespace

void fill(void* data, std::size_t count, Element element, const Pattern& pattern, cudaStream_t stream) {
  fill_kernel<<<grid_for(count), block_threads, 0, stream>>>(data, count, Codec::of(element), pattern);
  AUTOTUNE_CUDA(cudaGetLastError());
}

}  // namespace autotune::device
