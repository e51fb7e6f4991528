// The answers of `select` for one target with one axis, laid out so that a lookup needs no loop, no division
// and no branch that depends on the size.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include <autotune/detail/select.hpp>

namespace autotune::detail {

class SizeIndex {
 public:
  /// The sizes that are nearest to one tuned size. With a `limit` of 0, `select` has to answer.
  struct Step {
    std::uint64_t reciprocal;  // floor((2^64 - 1) / the elements of a block)
    std::uint64_t limit;
    Dims most_grid;
    Dims block;
    std::uint32_t shared_bytes;
    std::uint32_t tuned_size;           // 0 if it is beyond any limit
    std::array<std::uint8_t, 2> match;  // elsewhere, and at the tuned size
    const Choice* choice;
  };

  /// Makes an empty index, whose `find` always returns null.
  SizeIndex() = default;

  explicit SizeIndex(const DeviceTable& target) : target_(&target) {
    const Table& table = *target.table;
    if (table.rule->axis_count != 1) return;
    if (table.sizes.size == 0) steps_.push_back(step_of(table.baseline, 0, false));
    for (const TunedSize& tuned : table.sizes)
      steps_.push_back(tuned.valid_at_other_sizes && tuned.slow_sizes.size == 0
                           ? step_of(tuned.choice, tuned.size[0], true)
                           : Step{});

    const auto step_at = [&](std::int64_t size) {
      return static_cast<std::uint32_t>(
          table.sizes.size == 0 ? 1 : &nearest<1>(table, {size}) - table.sizes.data + 1);
    };
    for (unsigned bit = 0; bit < 32; ++bit) {
      const std::uint32_t first = step_at(std::int64_t{1} << bit);
      const std::uint32_t last = step_at((std::int64_t{2} << bit) - 1);
      if (last - first > 1) continue;
      octaves_[octave_of(std::int64_t{1} << bit)] = {
          last > first ? static_cast<std::uint32_t>(table.sizes[first - 1].up_to) : UINT32_MAX, first};
    }
  }

  /// Returns null if the index does not cover `size`. The caller must then use `select`.
  [[nodiscard, gnu::always_inline]] const Step* find(std::int64_t size) const {
    const auto n = static_cast<std::uint64_t>(size);
    const Octave& octave = octaves_[octave_of(size)];
    const Step& step = steps_[std::size_t{octave.step} +
                              static_cast<std::size_t>(static_cast<std::uint32_t>(n) > octave.up_to)];
    return n - 1 < step.limit ? &step : nullptr;
  }

  [[nodiscard, gnu::always_inline]] Config config(const Step& step, std::int64_t size) const {
    // The product falls short of size / divisor by less than 2^-32, so its floor is the ceiling less one.
    __extension__ using Wide = unsigned __int128;
    const auto blocks =
        static_cast<unsigned>(Wide{step.reciprocal} * static_cast<std::uint32_t>(size) >> 64U) + 1;
    return {{blocks < step.most_grid.x ? blocks : step.most_grid.x, step.most_grid.y, step.most_grid.z},
            {step.block.x, step.block.y, step.block.z},
            step.shared_bytes,
            static_cast<Match>(step.match[static_cast<std::size_t>(size == step.tuned_size)]),
            {target_, step.choice, {size}, false}};
  }

 private:
  /// Covers the sizes from one power of two to the next: `step` serves up to `up_to`, and the next step
  /// beyond.
  struct Octave {
    std::uint32_t up_to = UINT32_MAX;
    std::uint32_t step = 0;
  };

  /// Returns the low bits of the size's exponent as a double. x86's bsr would wait for its register's old
  /// value, and so chain each lookup to the last. A size beyond every step's limit may get any octave.
  [[gnu::always_inline]] static std::size_t octave_of(std::int64_t size) {
    const auto real = static_cast<double>(size);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &real, sizeof bits);
    return (bits >> 52U) % 64;
  }

  [[nodiscard]] Step step_of(const Choice& choice, std::int64_t tuned_size, bool is_tuned) const {
    const Shortcut& shortcut = choice.shortcut;
    if (shortcut.limit[0] == 0 || shortcut.axis != std::array{0, -1, -1}) return {};
    const std::int64_t cap = grid_cap(*target_, choice);
    const auto match = [&](bool same_size) {
      return static_cast<std::uint8_t>(is_tuned ? match_of(*target_, same_size) : Match::baseline);
    };
    const std::int64_t blocks = std::min(most_capped_blocks(*target_, choice), max_grid_x);
    return {
        UINT64_MAX / shortcut.divisor[0],
        std::min<std::uint64_t>(shortcut.limit[0], static_cast<std::uint64_t>(blocks) * shortcut.divisor[0]),
        {static_cast<unsigned>(cap < max_grid_x ? cap : max_grid_x), shortcut.divisor[1],
         shortcut.divisor[2]},
        choice.block,
        shortcut.shared_bytes,
        static_cast<std::uint32_t>(tuned_size <= UINT32_MAX ? tuned_size : 0),
        {match(false), match(true)},
        &choice};
  }

  const DeviceTable* target_ = nullptr;
  std::vector<Step> steps_{Step{}};
  std::array<Octave, 64> octaves_{};  // those beyond 32 bits have no step
};

}  // namespace autotune::detail
