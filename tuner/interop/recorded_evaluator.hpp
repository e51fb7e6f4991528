#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cluster/part.hpp"
#include "interop/recorded_file.hpp"
#include "search/evaluator.hpp"
#include "search/space.hpp"

namespace autotune {

/// Answers from a recorded space instead of a GPU.
class RecordedEvaluator : public Evaluator {
 public:
  explicit RecordedEvaluator(const RecordedSpace& recorded);

  std::vector<Trial> screen(std::span<const Point> points) override;

  /// What the block's size says, where the parameters have Kernel Tuner's names for it.
  [[nodiscard]] std::vector<float> features(const Point& point) const override;

 private:
  const RecordedSpace* recorded_;
  std::vector<std::size_t> block_parameters_;
};

/// Runs `search` on a recorded space. It knows which configs there are, and learns only the times it asks
/// for. The configs are dealt to the parts in the order of their values.
std::vector<PointTrial> replay(const RecordedSpace& recorded, const Budget& budget, std::uint64_t seed,
                               const Part& part = {});

}  // namespace autotune
