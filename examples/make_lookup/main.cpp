// Plain C++: it needs no CUDA header.
#include <algorithm>
#include <cstdio>
#include <exception>

#include <autotune/lookup.hpp>

#include "blend.hpp"

int main() try {
  if (!has_gpu()) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  static const auto blend_config = autotune::find("blend");
  for (const int n : {1, 1'000'000, 1'000'003, 20'000'000}) {
    const auto c = blend_config(n);
    std::printf("n = %d: %u blocks of %u threads (%s)\n", n, c.grid.x, c.block.x,
                autotune::to_string(c.match));

    const std::vector<float> x(n, 6.0F);
    std::vector<float> y(n, 2.0F);
    blend_on_gpu(c.grid.x, c.block.x, 0.25F, x, y);
    if (std::count(y.begin(), y.end(), 3.0F) != n) {
      std::printf("n = %d: wrong result\n", n);
      return 1;
    }
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
