#include "capture/launch_sampler.hpp"

#include <algorithm>
#include <numeric>

#include "support/limits.hpp"

namespace autotune {
namespace {

constexpr std::size_t most_shapes = 4;
constexpr std::size_t most_argument_lists = 4;
constexpr std::int64_t launches_with_arguments_compared = 64;
constexpr std::int64_t launches_with_alignments_compared = 4096;

double thread_count(const Shape& shape) {
  return static_cast<double>(shape.grid.volume()) * static_cast<double>(shape.block.volume());
}

/// Lowers `least` to the alignment of each pointer among the arguments, and returns whether any was lower.
bool lower_alignments(PointerAlignments& least, const std::vector<std::string>& arguments) {
  constexpr std::uint64_t widest_load = 32;
  constexpr std::uint64_t end_of_addresses = std::uint64_t{1} << 57U;  // The bits of a double are beyond it.
  bool is_lower = false;
  for (const auto& [argument, offset, address] : possible_pointers(arguments)) {
    const std::uint64_t alignment = std::gcd(address, widest_load);
    std::uint64_t& known = least.try_emplace({argument, offset}, widest_load).first->second;
    if (address >= end_of_addresses || alignment >= known) continue;
    known = alignment;
    is_lower = true;
  }
  return is_lower;
}

/// Whether one of the launch's pointers is less aligned than it is in all the other launches.
bool is_least_aligned(const CapturedLaunch& launch, const std::vector<CapturedLaunch>& launches) {
  PointerAlignments least;
  for (const CapturedLaunch& other : launches) {
    if (&other != &launch) lower_alignments(least, other.arguments);
  }
  return lower_alignments(least, launch.arguments);
}

}  // namespace

bool LaunchSampler::wants_arguments() const { return launches_ < launches_with_alignments_compared; }

bool LaunchSampler::is_due(const Shape& shape, const std::vector<std::string>& arguments) {
  const bool has_new_arguments = launches_ < launches_with_arguments_compared &&
                                 arguments_.size() < most_argument_lists &&
                                 arguments_.insert(arguments).second;
  const bool is_less_aligned = lower_alignments(least_alignments_, arguments);
  const bool has_new_shape = shapes_.size() < most_shapes && std::ranges::count(shapes_, shape) == 0;
  if (has_new_shape) shapes_.push_back(shape);
  const bool differs =
      has_new_arguments || is_less_aligned || has_new_shape || thread_count(shape) >= 2 * most_threads_;
  if (++launches_ < next_ && !differs) return false;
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
  // The least aligned launches are kept first, then those with a shape of their own, then those with
  // arguments of their own, then the longest.
  const auto worth = [&](const CapturedLaunch& launch) {
    const bool has_own_shape = std::ranges::count(launches, launch.shape, &CapturedLaunch::shape) == 1;
    const bool has_own_arguments =
        std::ranges::count(launches, launch.arguments, &CapturedLaunch::arguments) == 1;
    return std::tuple(is_least_aligned(launch, launches), has_own_shape, has_own_arguments, launch.time_us);
  };
  while (launches.size() > most)
    launches.erase(std::ranges::min_element(launches.begin() + 1, launches.end() - 1, {}, worth));
}

}  // namespace autotune
