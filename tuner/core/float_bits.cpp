// Conversions between doubles and the bits of each floating-point element. They need CUDA's headers, and no
// GPU.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>

#include "core/element.hpp"

namespace autotune {

std::uint64_t float_bits(Element element, double value) {
  switch (element) {
    case Element::float16: return __half_raw(__double2half(value)).x;
    case Element::bfloat16: return __nv_bfloat16_raw(__double2bfloat16(value)).x;
    case Element::float32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    default: return std::bit_cast<std::uint64_t>(value);
  }
}

double float_value(Element element, std::uint64_t bits) {
  const auto low_bits = static_cast<unsigned short>(bits);
  switch (element) {
    case Element::float16: return __half2float(__half_raw{low_bits});
    case Element::bfloat16: return __bfloat162float(__nv_bfloat16_raw{low_bits});
    case Element::float32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

}  // namespace autotune
