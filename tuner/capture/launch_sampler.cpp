#include "capture/launch_sampler.hpp"

#include <algorithm>

#include "support/limits.hpp"

namespace autotune {
namespace {

constexpr std::size_t most_shapes = 4;
constexpr std::size_t most_argument_lists = 4;

double thread_count(const Shape& shape) {
  return static_cast<double>(shape.grid.volume()) * static_cast<double>(shape.block.volume());
}

}  // namespace

bool LaunchSampler::wants_arguments() const {
  return launches_ < 64 && arguments_.size() < most_argument_lists;
}

bool LaunchSampler::is_due(const Shape& shape, const std::vector<std::string>& arguments) {
  const bool has_new_arguments = wants_arguments() && arguments_.insert(arguments).second;
  const bool has_new_shape = shapes_.size() < most_shapes && std::ranges::count(shapes_, shape) == 0;
  if (has_new_shape) shapes_.push_back(shape);
  if (++launches_ < next_ && !has_new_arguments && !has_new_shape && thread_count(shape) < 2 * most_threads_)
    return false;
  most_threads_ = std::max(most_threads_, thread_count(shape));
  next_ = 2 * launches_;
  return true;
}

void LaunchSampler::charge(double seconds) {
  if (seconds < 0.05) next_ = launches_ + (launches_ + 3) / 4;
  if (seconds > 0.5) next_ = 4 * launches_;
}

void add_launch(std::vector<CapturedLaunch>& launches, CapturedLaunch latest) {
  const auto is_repeat = [&](const CapturedLaunch& other) {
    return other.shape == latest.shape && other.arguments == latest.arguments &&
           other.regions == latest.regions;
  };
  if (std::ranges::any_of(launches, is_repeat)) return;
  const std::size_t most = latest.bytes() > 256 * mebibyte ? 3 : 6;
  launches.push_back(std::move(latest));
  // Launches with a shape of their own are kept first, then those with arguments of their own, then the
  // longest.
  const auto worth = [&](const CapturedLaunch& launch) {
    const bool has_own_shape = std::ranges::count(launches, launch.shape, &CapturedLaunch::shape) == 1;
    const bool has_own_arguments =
        std::ranges::count(launches, launch.arguments, &CapturedLaunch::arguments) == 1;
    return std::tuple(has_own_shape, has_own_arguments, launch.time_us);
  };
  while (launches.size() > most)
    launches.erase(std::ranges::min_element(launches.begin() + 1, launches.end() - 1, {}, worth));
}

}  // namespace autotune
