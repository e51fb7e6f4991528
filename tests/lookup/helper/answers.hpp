// How the programs that these tests start take sizes and print launches. C++17.
#pragma once

#include <cstdint>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

#include <autotune/config.hpp>
#include <autotune/error.hpp>

namespace autotune::test {

using Sizes = std::vector<std::int64_t>;

/// "4x1x1 256x1x1 0 exact": the grid, the block, the shared bytes and the match. Or "empty".
inline std::string answer(const Config& c) {
  if (c.empty() && c.grid == Dims{}) return "empty";
  std::ostringstream text;
  text << c.grid.x << 'x' << c.grid.y << 'x' << c.grid.z << ' ' << c.block.x << 'x' << c.block.y << 'x'
       << c.block.z << ' ' << c.shared_bytes << ' ' << to_string(c.match);
  return text.str();
}

/// Prints a line for each of `arguments`, which are sizes such as "1920,1080".
template <class Ask>
void print_answers(char** arguments, Ask ask) {
  for (; *arguments != nullptr; ++arguments) {
    std::istringstream stream(*arguments);
    Sizes sizes;
    for (std::string size; std::getline(stream, size, ',');) sizes.push_back(std::stoll(size));
    try {
      std::puts(ask(sizes).c_str());
    } catch (const Error& error) {
      std::printf("error: %s\n", error.what());
    }
  }
}

}  // namespace autotune::test
