#include "search/search.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace autotune {

std::vector<Trial> search(const Space& space, Runner& runner, const SearchOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto limit = static_cast<std::size_t>(options.budget.configs > 0 ? options.budget.configs : 4096);
  std::vector<Point> points;
  const auto add = [&](const Point& point) {
    if (points.size() < limit && std::ranges::find(points, point) == points.end()) points.push_back(point);
  };
  for (const Point& point : options.first) add(point);
  const auto seeded = std::ssize(points);
  Shuffle shuffle(space, options.seed);
  while (points.size() < limit) {
    const auto point = shuffle.next(1'000'000);
    if (!point) break;
    add(*point);
  }
  std::ranges::sort(points.begin() + seeded, points.end(), {}, [&](const Point& point) {
    Point key;
    for (std::size_t k = 0; k < point.size(); ++k) {
      if (space.knobs[k].compiled) key.push_back(point[k]);
    }
    return std::pair(key, point);
  });
  runner.prefetch(points);

  std::vector<Trial> trials;
  while (trials.size() < points.size()) {
    const std::size_t count = std::min(runner.batch_size(), points.size() - trials.size());
    for (Trial& trial : runner.screen(std::span(points).subspan(trials.size(), count))) {
      trials.push_back(std::move(trial));
    }
    options.on_progress(trials, points.size());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (options.budget.seconds > 0 && elapsed.count() > options.budget.seconds) break;
  }
  return trials;
}

}  // namespace autotune
