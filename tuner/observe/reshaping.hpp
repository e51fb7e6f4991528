// The other shapes that could do an intercepted launch's work.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "observe/observed.hpp"
#include "search/space.hpp"

namespace autotune {

/// All that is known of a launch before anything is tried.
struct Intercepted {
  Gpu gpu;
  Resources resources;
  Shape own;
  std::vector<std::int64_t> scalars;  // its arguments' words, any of which may be the problem's size
  std::uint64_t changed_words = 0;    // of eight bytes, by the program's own launch
};

/// How a kernel divides its work.
enum class Division : std::uint8_t {
  by_thread,  // an item a thread, so the grid must cover the same threads
  by_block,   // an item a block, so the grid stays
  by_stride,  // a loop over the grid, which can then be any
};

class Reshaping {
 public:
  Reshaping(const Intercepted& launch, Division division);

  /// Its points are a block's three sides, and the waves.
  [[nodiscard]] Space space() const;
  [[nodiscard]] Launch launch_at(const Point& point) const;
  [[nodiscard]] Point own_point() const;

  /// The first other block to try. It is a smaller one if there is any, as that overruns no shared array.
  [[nodiscard]] std::optional<Point> neighbour() const;
  /// Whether an argument shows that the grid was computed from the block.
  [[nodiscard]] bool grid_follows_block() const;
  /// How the grid of `winner` comes about, for a person to apply.
  [[nodiscard]] std::string explain(const Launch& winner) const;

 private:
  /// The threads that an axis needs.
  struct Extent {
    std::int64_t threads = 1;
    bool is_argument = false;
    bool is_checked = false;  // the program's own launch has more, so the kernel must check its bounds
  };

  [[nodiscard]] bool admits(const Point& point) const;

  const Intercepted& launch_;
  Division division_;
  std::array<Extent, 3> extents_;
};

}  // namespace autotune
