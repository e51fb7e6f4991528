#include <autotune_kernels.hpp>
#include <tuned/image_logic.hpp>

#include "alignment.hpp"
#include "image_logic.cuh"

namespace autotune::kernels {

namespace {

template <class T, std::size_t Channels>
constexpr auto variant_for() {
  if constexpr (sizeof(T) == 1 && Channels == 1) return tuned::image_logic::u8c1;
  if constexpr (sizeof(T) == 1 && Channels == 3) return tuned::image_logic::u8c3;
  if constexpr (sizeof(T) == 2 && Channels == 1) return tuned::image_logic::u16c1;
  if constexpr (sizeof(T) == 2 && Channels == 3) return tuned::image_logic::u16c3;
}

}  // namespace

template <class T, std::size_t Channels>
cudaError_t image_logic(int width, int height, Logic logic, const std::array<T, Channels>& constants,
                        const T* in, std::size_t in_pitch, T* out, std::size_t out_pitch,
                        cudaStream_t stream) {
  builtin::Constants widened{};
  for (std::size_t i = 0; i < Channels; ++i) widened.of_channel[i] = constants[i];

  cudaError_t status = cudaSuccess;
  const auto launch = [&](const Config& config, auto kernel) {
    status = config.launch(kernel, stream, width, height, static_cast<builtin::Logic>(logic), widened, in,
                           in_pitch, out, out_pitch);
  };
  const auto variant = variant_for<T, Channels>();
  if (vector_aligned(in) && vector_aligned(in_pitch) && vector_aligned(out) && vector_aligned(out_pitch)) {
    variant(width, height, [&](auto c) { launch(c, builtin::image_logic<T, Channels, c.PIXELS>); });
  } else {
    launch(variant(width, height), builtin::image_logic<T, Channels, 1>);
  }
  return status;
}

template decltype(image_logic<std::uint8_t, 1>) image_logic<std::uint8_t, 1>;
template decltype(image_logic<std::uint8_t, 3>) image_logic<std::uint8_t, 3>;
template decltype(image_logic<std::uint16_t, 1>) image_logic<std::uint16_t, 1>;
template decltype(image_logic<std::uint16_t, 3>) image_logic<std::uint16_t, 3>;

}  // namespace autotune::kernels
