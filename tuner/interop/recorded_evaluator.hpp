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

/// An Evaluator that looks times up in another tuner's recorded results instead of running on a GPU. It lets
/// the search be tested against a known optimum; see `replay`. `recorded` must outlive it.
class RecordedEvaluator : public Evaluator {
 public:
  explicit RecordedEvaluator(const RecordedSpace& recorded);

  std::vector<Trial> screen(std::span<const Point> points) override;

  /// Derives features from the block size, if the parameters have Kernel Tuner's names for it.
  [[nodiscard]] std::vector<float> features(const Point& point) const override;

 private:
  const RecordedSpace* recorded_;
  std::vector<std::size_t> block_parameters_;
};

/// Runs `search` on a recorded space. The search knows which configs exist, and learns only the times that it
/// asks for. The configs are dealt to the parts in the order of their values.
std::vector<PointTrial> replay(const RecordedSpace& recorded, const Budget& budget, std::uint64_t seed,
                               const Part& part = {});

}  // namespace autotune
