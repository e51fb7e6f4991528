#include "engine/size_evaluator.hpp"

#include <algorithm>
#include <cmath>

#include "core/occupancy.hpp"
#include "core/verdict.hpp"
#include "engine/code_checks.hpp"
#include "engine/config_space.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::string advice(const Spec& spec, const Outcome& outcome) {
  if (outcome.status == Status::timeout)
    return "\nRaise --timeout if it is only slow, or name another \"baseline\".";
  if (outcome.status != Status::fault) return {};
  const auto indices = std::ranges::find_if(spec.buffers, [](const Buffer& buffer) {
    return !info(buffer.element).is_float() && buffer.data.kind == Data::Kind::random;
  });
  if (indices == spec.buffers.end()) {
    return "\nCheck each buffer's \"count\", and that a buffer of indices has a \"range\" or a \"file\" of "
           "valid ones.";
  }
  return fmt::format(
      "\nIf '{}' holds indices, give it valid ones with \"range\": [0, \"{}\"] or a \"file\". Otherwise "
      "check each "
      "buffer's \"count\".",
      indices->name, spec.rule.axes.front());
}

/// A grid of several blocks that tuning or a lookup would launch: the baseline's, or that of a narrower
/// block or a larger size.
std::optional<Dims> several_blocks(const LaunchPlanner& planner, const Space& space, const Trial& baseline,
                                   const Values& size) {
  if (baseline.launch.grid.volume() > 1) return baseline.launch.grid;
  const auto splits = [&](const KernelConfig& config, const Values& at) -> std::optional<Dims> {
    try {
      const SpecFormulas::Placed placed = planner.spec_formulas.place(config, at, 1);
      if (placed.failure.empty() && placed.launch.grid.volume() > 1) return placed.launch.grid;
      return std::nullopt;
    } catch (const BadInput&) {
      return std::nullopt;  // a condition that cannot be evaluated rules the launch out
    }
  };
  for (const std::int64_t side : space.parameters.front().values) {
    KernelConfig config = baseline.launch.config;
    config.block.x = static_cast<unsigned>(side);
    if (const auto grid = splits(config, size)) return grid;
  }
  for (std::size_t axis = 0; axis < planner.spec.rule.axes.size(); ++axis) {
    Values larger = size;
    larger[axis].value = std::max<std::int64_t>(size[axis].value, 1 << 20);
    if (const auto grid = splits(baseline.launch.config, larger)) return grid;
  }
  return std::nullopt;
}

void check_launch(const LaunchPlanner& planner, const Space& space, const Trial& baseline,
                  const Values& size) {
  const Spec& spec = planner.spec;
  if (baseline.status != Status::ok) {
    throw BadInput(
        "the baseline of {} ({}) cannot be launched at {}: {}\nChange the size, or name a \"baseline\" that "
        "can.",
        spec.name, to_string(spec.baseline), to_string(size), baseline.reason);
  }
  // Blocks that are counted by the SM take their work from a queue, and need no index.
  const bool is_persistent = !spec.rule.counts_threads && mentions(spec.rule.extent.front(), "sm_count");
  if (planner.kernel().blocks.block_rank > 0 || is_persistent) return;
  if (const auto grid = several_blocks(planner, space, baseline, size)) {
    throw BadInput(
        "{} ignores blockIdx, so a grid of {} blocks would do the same work in each; tune it as one block, "
        "with \"grid\": [1]{}",
        spec.kernel, grid->volume(), spec.rule.counts_threads ? " in place of \"threads\"" : "");
  }
}

}  // namespace

SizeEvaluator::SizeEvaluator(LaunchPlanner& planner, const Journal& journal, Values size, Cache cache,
                             std::uint64_t seed)
    : planner_(planner),
      journal_(journal),
      size_(std::move(size)),
      space_(space_of(planner.spec, planner.spec_formulas, planner.gpu, size_, &planner.kernel())),
      method_{cache} {
  const LaunchPlanner::Candidate baseline = planner.candidate(planner.spec.baseline, size_);
  check_launch(planner, space_, baseline.trial, size_);
  workload_ = planner.spec_formulas.workload(baseline.placed, baseline.kernel, seed);
}

void SizeEvaluator::check(std::uint64_t free_bytes) const {
  for (std::size_t i = 0; i < workload_.buffers.size(); ++i) {
    const Buffer& buffer = workload_.buffers[i];
    for (const Symbol& symbol : planner_.kernel().symbols) {
      const std::uint64_t room = symbol.bytes / info(buffer.element).bytes;
      if (!buffer.is_symbol || !symbol.is_named(buffer.name) ||
          std::cmp_less_equal(workload_.baseline.counts[i], room))
        continue;
      throw BadInput("'{}' holds {} {} elements, and its \"count\" is {}; lower it", buffer.name, room,
                     info(buffer.element).name, workload_.baseline.counts[i]);
    }
  }
  if (const std::uint64_t needed = memory_needed(workload_); needed > free_bytes) {
    throw BadInput(
        "{} at {} needs {} of GPU memory, with its reference copies, and {} is free; use a smaller size",
        planner_.spec.name, to_string(size_), format_bytes(needed), format_bytes(free_bytes));
  }
  // With no GPU to ask, this still catches a count that is wildly wrong.
  constexpr std::int64_t max_buffer_bytes = std::int64_t{1} << 40U;
  for (std::size_t i = 0; i < workload_.buffers.size(); ++i) {
    const Buffer& buffer = workload_.buffers[i];
    const std::int64_t count = workload_.baseline.counts[i];
    if (std::cmp_less_equal(count, max_buffer_bytes / info(buffer.element).bytes)) continue;
    throw BadInput(
        "'{}' has {} elements at {}, and the limit for a buffer is {}; use a smaller size or \"count\"",
        buffer.name, count, to_string(size_), format_bytes(max_buffer_bytes));
  }
  check_baseline_against_code(planner_, size_);
}

void SizeEvaluator::refuse(const Outcome& baseline) const {
  constexpr std::array verbs{
      "", "is not a usable reference", "faults", "hangs (timeout)", "does not compile", "cannot be launched"};
  throw Refusal("the baseline of {} ({}) {} at {}: {}{}", planner_.spec.name,
                to_string(planner_.spec.baseline), verbs.at(static_cast<std::size_t>(baseline.status)),
                to_string(size_), baseline.reason, advice(planner_.spec, baseline));
}

void SizeEvaluator::start() {
  const Outcome outcome = planner_.backend->prepare(workload_);
  if (outcome.status != Status::ok) refuse(outcome);
  written_ = outcome.written;
  if (const Outcome drift = drift_.empty() ? planner_.backend->check_drift() : Outcome{};
      drift.status != Status::ok) {
    drift_ = drift.reason;
    method_.restore_each_launch = true;
  }
  screen_replaced_functions();
}

void SizeEvaluator::screen_replaced_functions() {
  for (const Trial& trial : trials_) planner_.provider.prefetch(trial.launch.config);
  std::vector<std::pair<std::size_t, LaunchPlanner::Candidate>> replaced;
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    const KernelConfig& config = trials_[i].launch.config;
    if (&planner_.provider.function(config) != functions_[i])
      replaced.emplace_back(i, planner_.candidate(config, size_));
  }
  run(std::move(replaced));
}

std::string SizeEvaluator::journal_key(std::size_t index) const {
  const Launch& launch = trials_[index].launch;
  return fmt::format("{}: {}, grid {}, shared {}, code {}{}", to_string(size_), to_string(launch.config),
                     to_string(launch.grid), launch.shared_bytes, functions_[index]->kernel.code_hash,
                     method_.restore_each_launch ? ", restored" : "");
}

void SizeEvaluator::screen_ready(std::span<const Point> points) {
  std::vector<KernelConfig> configs;
  for (const Point& point : points) configs.push_back(config_of(planner_.spec, point));

  std::vector<std::pair<std::size_t, LaunchPlanner::Candidate>> added;
  for (LaunchPlanner::Candidate& candidate : planner_.candidates(configs, size_)) {
    Trial& trial = candidate.trial;
    const Point asked = trial.point;
    // A cap that does not bind was never tested, so the launch counts as the uncapped one.
    KernelConfig uncapped = trial.launch.config;
    uncapped.waves = 0;
    if (trial.launch.config.waves > 0 && trial.launch.config != planner_.spec.baseline &&
        space_.contains(point_of(uncapped)) &&
        planner_.spec_formulas.place(uncapped, size_, 0).launch.grid == trial.launch.grid) {
      trial.launch.config = uncapped;
      trial.point = point_of(uncapped);
    }
    const auto [known, is_new] = indices_.try_emplace(trial.point, trials_.size() + added.size());
    indices_[asked] = known->second;
    if (is_new) added.emplace_back(known->second, std::move(candidate));
  }
  trials_.resize(trials_.size() + added.size());
  calls_.resize(trials_.size());
  functions_.resize(trials_.size());
  run(std::move(added));
}

void SizeEvaluator::run(std::vector<std::pair<std::size_t, LaunchPlanner::Candidate>> candidates) {
  std::vector<std::size_t> pending;
  std::vector<KernelCall> calls;
  for (auto& [index, candidate] : candidates) {
    Trial& trial = trials_[index] = std::move(candidate.trial);
    functions_[index] = candidate.function;
    try {
      if (trial.status == Status::ok) calls_[index] = planner_.call(candidate);
    } catch (const BadInput& error) {
      trial.take({Status::unlaunchable, error.what(), {}});
    }
    if (trial.status == Status::ok) {
      // One bad moment of the baseline must not refuse every later run.
      const auto outcome = journal_.find(journal_key(index));
      if (outcome && (outcome->status == Status::ok || trial.launch.config != planner_.spec.baseline)) {
        trial.take(*outcome);
        ++resumed_;
      } else {
        pending.push_back(index);
        calls.push_back(calls_[index]);
      }
    }
  }
  if (calls.empty()) return;
  auto next = pending.begin();
  planner_.backend->screen(calls, method_, [&](const Outcome& outcome) {
    trials_[*next].take(outcome);
    journal_.record(journal_key(*next++), outcome);
  });
}

std::vector<Trial> SizeEvaluator::screen(std::span<const Point> points) {
  prefetch(points);
  // The GPU takes what is compiled while the rest compiles.
  for (std::vector<Point> waiting(points.begin(), points.end()); !waiting.empty();) {
    const auto is_ready = [&](const Point& point) {
      return planner_.provider.is_ready(config_of(planner_.spec, point));
    };
    (void)planner_.provider.function(config_of(planner_.spec, waiting.front()));
    const auto rest = std::ranges::stable_partition(waiting, is_ready).begin();
    screen_ready({waiting.begin(), rest});
    waiting.erase(waiting.begin(), rest);
  }
  std::vector<Trial> screened;
  for (const Point& point : points) {
    screened.push_back(trials_[indices_.at(point)]);
    screened.back().point = point;
  }
  return screened;
}

std::vector<Outcome> SizeEvaluator::sample(std::span<const Point> points, int rounds) {
  return sample(points, method_, rounds);
}

std::vector<Outcome> SizeEvaluator::sample_with_other_cache(std::span<const Point> points, int rounds) {
  return sample(points, {opposite(method_.cache), method_.restore_each_launch}, rounds);
}

std::vector<Outcome> SizeEvaluator::sample(std::span<const Point> points, const TimingMethod& method,
                                           int rounds) {
  std::vector<KernelCall> calls;
  for (const Point& point : points) calls.push_back(calls_[indices_.at(point)]);
  std::vector<Outcome> outcomes = planner_.backend->sample(calls, method, rounds);
  // A config that fails only now and then must not get another chance in the next run.
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (outcomes.at(i).status != Status::ok)
      journal_.record(journal_key(indices_.at(points[i])), outcomes[i]);
  }
  return outcomes;
}

std::size_t SizeEvaluator::index_of(const KernelConfig& config) {
  const Point point = point_of(config);
  if (!indices_.contains(point)) screen({&point, 1});
  return indices_.at(point);
}

const Trial* SizeEvaluator::failure_of(const KernelConfig& config) const {
  const auto found = indices_.find(point_of(config));
  if (found == indices_.end()) return nullptr;
  const Trial& trial = trials_[found->second];
  return trial.status == Status::ok || trial.status == Status::unlaunchable ? nullptr : &trial;
}

void SizeEvaluator::prefetch(std::span<const Point> points) {
  for (const Point& point : points) planner_.provider.prefetch(config_of(planner_.spec, point));
}

std::size_t SizeEvaluator::batch_size() const { return std::clamp(planner_.provider.parallelism(), 8U, 16U); }

// The baseline's registers stand in for those of a function that is not compiled yet.
std::vector<float> SizeEvaluator::features(const Point& point) const {
  const KernelConfig config = config_of(planner_.spec, point);
  const std::int64_t shared_bytes =
      std::max<std::int64_t>(planner_.spec_formulas.place(config, size_, 0).launch.shared_bytes, 0);
  Resources resources = planner_.kernel().resources;
  resources.max_threads = max_threads_per_block;
  const Occupancy occupancy =
      occupancy_of(planner_.gpu, resources, config.block, shared_bytes, config.carveout);
  const double blocks = static_cast<double>(
      planner_.spec_formulas.place(config, size_, occupancy.blocks_per_sm).launch.grid.volume());
  const auto scaled = [](double value, double bits) {
    return static_cast<float>(std::min(std::log2(value) / bits, 1.0));
  };
  return {scaled(static_cast<double>(config.block.volume()), 10), static_cast<float>(occupancy.fraction),
          scaled(1 + blocks / planner_.gpu.model.sm_count, 12)};
}

}  // namespace autotune
