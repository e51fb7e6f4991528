// Conversions between doubles and the bits of each floating-point element. They need CUDA's headers, and no
// GPU.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <bit>

#include "core/element.hpp"

namespace autotune {

std::uint64_t float_bits(Element element, double value) {
  switch (element) {
    case Element::float16: return __half_raw(__double2half(value)).x;
    case Element::bfloat16: return __nv_bfloat16_raw(__double2bfloat16(value)).x;
    // The first of these types has no infinity, so it saturates.
    case Element::float8_e4m3: return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
    case Element::float8_e5m2: return __nv_cvt_double_to_fp8(value, __NV_NOSAT, __NV_E5M2);
    case Element::float32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    default: return std::bit_cast<std::uint64_t>(value);
  }
}

double float_value(Element element, std::uint64_t bits) {
  const auto low_bits = static_cast<unsigned short>(bits);
  switch (element) {
    case Element::float16: return __half2float(__half_raw{low_bits});
    case Element::bfloat16: return __bfloat162float(__nv_bfloat16_raw{low_bits});
    case Element::float8_e4m3:
    case Element::float8_e5m2:
      return __half2float(__nv_cvt_fp8_to_halfraw(static_cast<std::uint8_t>(bits),
                                                  element == Element::float8_e4m3 ? __NV_E4M3 : __NV_E5M2));
    case Element::float32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    default: return std::bit_cast<double>(bits);
  }
}

}  // namespace autotune
