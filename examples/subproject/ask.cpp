// Asks the shipped profiles how to launch the built-in kernel `add`.
#include <cstdio>

#include <autotune/lookup.hpp>

static const auto add_config = autotune::find("builtin::add");

int main() {
  const auto c = add_config(1'000'000);
  std::printf("%u blocks of %u threads\n", c.grid.x, c.block.x);
}
