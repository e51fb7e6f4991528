#include "contenders.hpp"

#include <algorithm>
#include <cstdint>

#include <autotune_kernels.hpp>

#include "add.cuh"
#include "add_vectorized.cuh"
#include "convolution_2d.cuh"
#include "histogram.cuh"
#include "image_logic.cuh"
#include "matmul.cuh"
#include "multiply.cuh"
#include "reduce_sum.cuh"
#include "saxpy.cuh"
#include "softmax.cuh"
#include "square.cuh"
#include "stencil_3d.cuh"
#include "texture_fetch.cuh"
#include "transpose.cuh"

namespace autotune::benchmarks {
namespace {

using Size = std::vector<int>;

/// What a launch may vary and still be right.
enum class Freedom { none, block, block_and_grid };

/// How a kernel is launched by hand. It is written apart from the specs, as a check on them.
struct Layout {
  dim3 usual;
  Freedom freedom;
  std::function<dim3(dim3)> grid;
  std::function<std::size_t(dim3)> shared_bytes = [](dim3) { return 0; };
};

unsigned ceil_div(unsigned a, unsigned b) { return (a + b - 1) / b; }

Layout covering(dim3 threads, dim3 usual, Freedom freedom) {
  return {usual, freedom, [threads](dim3 block) {
            return dim3(ceil_div(threads.x, block.x), ceil_div(threads.y, block.y),
                        ceil_div(threads.z, block.z));
          }};
}

template <class... Params, class... Args>
Contenders by_hand(void (*kernel)(Params...), const Layout& layout, Args... args) {
  const auto launch = [&](dim3 grid, dim3 block) -> Launch {
    return [=, shared_bytes = layout.shared_bytes(block)](cudaStream_t stream) {
      const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, nullptr, 0};
      return cudaLaunchKernelEx(&config, kernel, args...);
    };
  };
  Contenders contenders{{"usual", launch(layout.grid(layout.usual), layout.usual)}};
  if (layout.freedom == Freedom::none) return contenders;

  const auto shaped = [&](unsigned threads) {
    return layout.usual.y == 1 ? dim3(threads) : dim3(32, threads / 32);
  };
  int blocks = 0;
  int threads = 0;
  check(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, kernel, layout.shared_bytes(shaped(1024))),
        "cudaOccupancyMaxPotentialBlockSize");
  const dim3 block = shaped(threads);
  const dim3 grid = layout.grid(block);
  contenders["api"] = launch(grid, block);
  if (layout.freedom == Freedom::block_and_grid)
    contenders["api_grid"] = launch(std::min<unsigned>(grid.x, blocks), block);
  return contenders;
}

template <class Launcher, class... Args>
Launch calling(Launcher launcher, Args... args) {
  return [=](cudaStream_t stream) { return launcher(args..., stream); };
}

/// For a launcher that takes the same arguments as its kernel.
template <class Kernel, class Launcher, class... Args>
Contenders both(Kernel kernel, Launcher launcher, const Layout& layout, Args... args) {
  Contenders contenders = by_hand(kernel, layout, args...);
  contenders["tuned"] = calling(launcher, args...);
  return contenders;
}

Contenders on_vectors(const std::string& name, int n, const Workspace& memory) {
  Layout layout = covering(n, 256, Freedom::block_and_grid);
  const float* a = memory.a();
  const float* b = memory.b();
  float* out = memory.out();
  if (name == "add") return both(builtin::add, kernels::add, layout, n, a, b, out);
  if (name == "saxpy") return both(builtin::saxpy, kernels::saxpy, layout, n, 2.5F, a, out);
  if (name == "square") return both(builtin::square, kernels::square, layout, n, out);
  if (name == "multiply")
    return both(builtin::multiply, kernels::multiply, covering(n, 256, Freedom::block), n, a, b, out);
  if (name == "texture_fetch")
    return both(builtin::texture_fetch, kernels::texture_fetch, layout, n, memory.texture(), out);
  if (name == "histogram") {
    const auto* bytes = static_cast<const std::uint8_t*>(memory.random_bits());
    return both(builtin::histogram<1>, kernels::histogram, layout, n, bytes,
                reinterpret_cast<unsigned*>(out));
  }
  if (name == "reduce_sum") {
    layout.shared_bytes = [](dim3 block) { return block.x / 32 * sizeof(float); };
    return both(builtin::reduce_sum<1>, kernels::reduce_sum, layout, n, a, reinterpret_cast<double*>(out));
  }
  if (name == "add_vectorized") {
    Contenders contenders =
        both(builtin::add_vectorized<1, 1>, kernels::add_vectorized, layout, n, a, b, out);
    contenders["copy"] = calling(cudaMemcpyAsync, out, a, n * sizeof(float), cudaMemcpyDeviceToDevice);
    return contenders;
  }
  return {};
}

template <class T, std::size_t Channels>
Contenders on_image(int width, int height, const Workspace& memory) {
  const std::size_t pitch = ceil_div(width * Channels, 128) * 128 * sizeof(T);
  const auto* in = static_cast<const T*>(memory.random_bits());
  auto* out = reinterpret_cast<T*>(memory.out());
  Contenders contenders = by_hand(
      builtin::image_logic<T, Channels, 1>, covering(dim3(width, height), {16, 16}, Freedom::block), width,
      height, builtin::Logic::bit_xor, builtin::Constants{{90, 90, 90}}, in, pitch, out, pitch);
  std::array<T, Channels> constants{};
  constants.fill(90);
  contenders["tuned"] = calling(kernels::image_logic<T, Channels>, width, height, kernels::Logic::bit_xor,
                                constants, in, pitch, out, pitch);
  return contenders;
}

Contenders convolution(int width, int height, const Workspace& memory) {
  kernels::Filter weights{};
  check(cudaMemcpy(weights.data(), memory.b(), sizeof weights, cudaMemcpyDeviceToHost), "choosing a filter");
  check(kernels::set_filter(weights), "set_filter");
  check(cudaMemcpyToSymbol(builtin::filter_weights, weights.data(), sizeof weights), "cudaMemcpyToSymbol");
  Layout layout = covering(dim3(width, height), {16, 16}, Freedom::block);
  layout.shared_bytes = [](dim3 block) {
    return (block.x + builtin::filter_halo) * (block.y + builtin::filter_halo) * sizeof(float);
  };
  return both(builtin::convolution_2d<1>, kernels::convolution_2d, layout, width, height, memory.a(),
              memory.out());
}

Contenders on_planes(const std::string& name, int first, int second, const Workspace& memory) {
  if (name == "image_logic.u8c1") return on_image<std::uint8_t, 1>(first, second, memory);
  if (name == "image_logic.u8c3") return on_image<std::uint8_t, 3>(first, second, memory);
  if (name == "image_logic.u16c1") return on_image<std::uint16_t, 1>(first, second, memory);
  if (name == "image_logic.u16c3") return on_image<std::uint16_t, 3>(first, second, memory);
  if (name == "convolution_2d") return convolution(first, second, memory);
  if (name == "transpose") {
    const Layout tiles{
        {16, 16}, Freedom::none, [=](dim3) { return dim3(ceil_div(second, 32), ceil_div(first, 32)); }};
    return both(builtin::transpose<32, 16, 16>, kernels::transpose, tiles, first, second, memory.a(),
                memory.out());
  }
  if (name == "softmax") {
    const Layout rows{256, Freedom::block, [=](dim3) { return dim3(first); }};
    Contenders contenders = by_hand(builtin::softmax, rows, second, memory.a(), memory.out());
    contenders["tuned"] = calling(kernels::softmax, first, second, memory.a(), memory.out());
    return contenders;
  }
  return {};
}

Contenders on_volumes(const std::string& name, const Size& size, const Workspace& memory) {
  if (name == "stencil_3d") {
    const Layout layout = covering(dim3(size[0], size[1], size[2]), {8, 8, 4}, Freedom::block);
    return both(builtin::stencil_3d<1>, kernels::stencil_3d, layout, size[0], size[1], size[2], 0.25F, 0.125F,
                memory.a(), memory.out());
  }
  if (name == "matmul") {
    const Layout layout = covering(dim3(size[1], size[0]), {16, 16}, Freedom::none);
    return both(builtin::matmul<16, 16, 1, 1, 16, 0, 1>, kernels::matmul, layout, size[0], size[1], size[2],
                memory.a(), memory.b(), memory.out());
  }
  return {};
}

}  // namespace

Contenders contenders_for(const std::string& kernel, const Size& size, const Workspace& memory) {
  Contenders contenders;
  if (size.size() == 1) contenders = on_vectors(kernel, size[0], memory);
  if (size.size() == 2) contenders = on_planes(kernel, size[0], size[1], memory);
  if (size.size() == 3) contenders = on_volumes(kernel, size, memory);
  if (contenders.empty()) throw std::runtime_error("contenders.cu does not know how to launch " + kernel);
  return contenders;
}

const void* add_kernel() { return reinterpret_cast<const void*>(builtin::add); }

}  // namespace autotune::benchmarks
