#include "search/search.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "search/point_sample.hpp"
#include "search/point_selector.hpp"
#include "search/points.hpp"

namespace autotune {
namespace {

// With no budget, a space within both of these is tried in full, and any other gets `default_configs`.
constexpr std::size_t cheap_points = 4096;
constexpr std::size_t cheap_builds = 100;
constexpr std::size_t default_configs = 256;

// These limit the calls of Space::admits, which may take 10 microseconds each.
constexpr std::uint64_t quick_look = std::uint64_t{1} << 16U;
constexpr std::uint64_t long_look = std::uint64_t{1} << 22U;

constexpr std::size_t max_listed = std::size_t{1} << 18U;
constexpr std::size_t max_step = 64;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

class Search {
 public:
  Search(const Space& space, Evaluator& evaluator, const SearchOptions& options)
      : space_(space),
        evaluator_(evaluator),
        options_(options),
        batch_(std::max<std::size_t>(evaluator.batch_size(), 1)),
        sample_(space, options.seed, options.listed) {}

  std::vector<PointTrial> run() && {
    const Budget& budget = options_.budget;
    if (budget.configs > 0) limit_ = static_cast<std::size_t>(budget.configs);
    enqueue(options_.first);  // They compile while the space is being sampled.

    // A time budget covers an unknown number of points, so it uses the model, which tries the best first.
    if (budget.seconds == 0 && can_try_all()) {
      try_all();
    } else {
      if (budget.configs == 0 && budget.seconds == 0) limit_ = std::max(default_configs, queue_.size());
      follow_model();
    }
    return std::move(trials_);
  }

 private:
  bool can_try_all() {
    const std::size_t most = limit_ == unlimited ? cheap_points : limit_;
    const std::size_t enough = std::min(most, max_listed) + 1;
    sample_.extend(enough, quick_look);
    if (sample_.undrawn() <= long_look && sample_.estimate() <= 2 * static_cast<double>(enough)) {
      sample_.extend(enough, long_look);
    }
    if (!sample_.complete() || sample_.found().size() > most) return false;

    std::size_t points = queue_.size();
    PointSet builds;
    for (const Point& point : sample_.found()) {
      points += queued_.contains(point) ? 0 : 1;
      builds.insert(compiled_part_of(space_, point));
    }
    return limit_ == unlimited ? builds.size() <= cheap_builds || points <= default_configs
                               : points <= limit_;
  }

  void try_all() {
    PointSet under_way;
    for (const Point& point : queue_) under_way.insert(compiled_part_of(space_, point));
    std::vector<std::tuple<bool, Point, Point>> order;
    for (const Point& point : sample_.found()) {
      const Point build = compiled_part_of(space_, point);
      order.emplace_back(!under_way.contains(build), build, point);
    }
    std::ranges::sort(order);
    std::vector<Point> points;
    points.reserve(order.size());
    for (auto& [waits, build, point] : order) points.push_back(std::move(point));
    enqueue(points);
    while (!pending().empty()) screen(batch_, queue_.size());
  }

  void follow_model() {
    const auto varies = [&](bool compiled) {
      return std::ranges::any_of(space_.parameters, [&](const Parameter& parameter) {
        return parameter.needs_compile() == compiled && parameter.values.size() > 1;
      });
    };
    // Unless the budget counts configs, compiles are the main cost, and a point that needs none is nearly
    // free.
    const bool saves_compiles = options_.budget.configs == 0 && varies(true) && varies(false);
    PointSelector selector(space_, evaluator_, sample_, options_.seed, saves_compiles);
    for (const Point& point : queue_) selector.take(point);

    // However many compilers there are, the model must see some results before the budget is spent.
    const std::size_t batch =
        std::min(saves_compiles ? 2 * batch_ : batch_, std::max<std::size_t>(limit_ / 6, 8));
    // While the GPU screens half a batch, the compilers have a whole one to work on. Where nothing is
    // compiled, it is better to choose with every result in hand.
    const std::size_t ahead = varies(true) ? batch : 0;
    do {
      // One more result changes the model less and less, so it is consulted less often.
      const std::size_t step = std::max(batch - ahead / 2, std::min(trials_.size() / 16, max_step));
      const std::size_t wanted = std::min(trials_.size() + step + ahead, limit_);
      if (wanted > queue_.size()) enqueue(selector.choose(trials_, pending(), wanted - queue_.size()));
      if (!pending().empty()) {
        screen(step, limit_ == unlimited ? 0 : limit_);
      } else if (!find_more()) {
        break;
      }
    } while (trials_.size() < limit_ && evaluator_.has_time());
  }

  /// Extends the sample, for a space that admits so few points that the selector found none.
  bool find_more() {
    const std::size_t known = sample_.found().size();
    for (std::uint64_t drawn = 0; drawn < long_look && !sample_.complete() && evaluator_.has_time();
         drawn += quick_look) {
      sample_.extend(known + 1, quick_look);
      if (sample_.found().size() > known) return true;
    }
    return false;
  }

  void enqueue(const std::vector<Point>& points) {
    const std::size_t before = queue_.size();
    for (const Point& point : points) {
      if (queue_.size() < limit_ && queued_.insert(point).second) queue_.push_back(point);
    }
    if (queue_.size() > before) evaluator_.prefetch(std::span(queue_).subspan(before));
  }

  void screen(std::size_t count, std::size_t planned) {
    const std::span<const Point> points = pending().first(std::min(count, pending().size()));
    std::vector<Trial> screened = evaluator_.screen(points);
    for (std::size_t i = 0; i < points.size(); ++i) trials_.push_back({std::move(screened.at(i)), points[i]});
    options_.on_progress(trials_, planned);
  }

  [[nodiscard]] std::span<const Point> pending() const { return std::span(queue_).subspan(trials_.size()); }

  const Space& space_;
  Evaluator& evaluator_;
  const SearchOptions& options_;
  std::size_t batch_;
  std::size_t limit_ = unlimited;
  PointSample sample_;
  std::vector<Point> queue_;  // every point chosen, in order; those beyond the trials are pending
  PointSet queued_;
  std::vector<PointTrial> trials_;
};

}  // namespace

std::vector<PointTrial> search(const Space& space, Evaluator& evaluator, const SearchOptions& options) {
  return Search(space, evaluator, options).run();
}

}  // namespace autotune
