#include "engine/size_evaluator.hpp"

#include <algorithm>
#include <cmath>

#include "engine/code_checks.hpp"
#include "engine/config_space.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"
#include "core/verdict.hpp"
#include "core/occupancy.hpp"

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
std::optional<Dims> several_blocks(const Lab& lab, const Space& space, const Trial& baseline,
                                   const Values& size) {
  if (baseline.launch.grid.volume() > 1) return baseline.launch.grid;
  const auto splits = [&](const Setting& setting, const Values& at) -> std::optional<Dims> {
    try {
      const Geometry::Placed placed = lab.geometry.place(setting, at, 1);
      if (placed.failure.empty() && placed.launch.grid.volume() > 1) return placed.launch.grid;
      return std::nullopt;
    } catch (const BadInput&) {
      return std::nullopt;  // a condition that cannot be evaluated rules the launch out
    }
  };
  for (const std::int64_t side : space.knobs.front().values) {
    Setting setting = baseline.launch.setting;
    setting.block.x = static_cast<unsigned>(side);
    if (const auto grid = splits(setting, size)) return grid;
  }
  for (std::size_t axis = 0; axis < lab.spec.rule.axes.size(); ++axis) {
    Values larger = size;
    larger[axis].value = std::max<std::int64_t>(size[axis].value, 1 << 20);
    if (const auto grid = splits(baseline.launch.setting, larger)) return grid;
  }
  return std::nullopt;
}

void check_launch(const Lab& lab, const Space& space, const Trial& baseline, const Values& size) {
  const Spec& spec = lab.spec;
  if (baseline.status != Status::ok) {
    throw BadInput(
        "the baseline of {} ({}) cannot be launched at {}: {}\nChange the size, or name a \"baseline\" that "
        "can.",
        spec.name, to_string(spec.baseline), to_string(size), baseline.reason);
  }
  // Blocks that are counted by the SM take their work from a queue, and need no index.
  const bool is_persistent = !spec.rule.counts_threads && mentions(spec.rule.extent.front(), "sm_count");
  if (lab.kernel().blocks.block_rank > 0 || is_persistent) return;
  if (const auto grid = several_blocks(lab, space, baseline, size)) {
    throw BadInput(
        "{} ignores blockIdx, so a grid of {} blocks would do the same work in each; tune it as one block, "
        "with \"grid\": [1]{}",
        spec.kernel, grid->volume(), spec.rule.counts_threads ? " in place of \"threads\"" : "");
  }
}

}  // namespace

Sweep::Sweep(Lab& lab, const Journal& journal, Values size, Cache cache, std::uint64_t seed)
    : lab_(lab),
      journal_(journal),
      size_(std::move(size)),
      space_(space_of(lab.spec, lab.geometry, lab.gpu, size_, &lab.kernel())),
      method_{cache} {
  const Lab::Candidate baseline = lab.candidate(lab.spec.baseline, size_);
  check_launch(lab, space_, baseline.trial, size_);
  workload_ = lab.geometry.workload(baseline.placed, baseline.kernel, seed);
}

void Sweep::check(std::uint64_t free_bytes) const {
  for (std::size_t i = 0; i < workload_.buffers.size(); ++i) {
    const Buffer& buffer = workload_.buffers[i];
    for (const Symbol& symbol : lab_.kernel().symbols) {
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
        lab_.spec.name, to_string(size_), format_bytes(needed), format_bytes(free_bytes));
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
  check_baseline_against_code(lab_, size_);
}

void Sweep::refuse(const Outcome& baseline) const {
  constexpr std::array verbs{
      "", "is not a usable reference", "faults", "hangs (timeout)", "does not compile", "cannot be launched"};
  throw Refusal("the baseline of {} ({}) {} at {}: {}{}", lab_.spec.name, to_string(lab_.spec.baseline),
                verbs.at(static_cast<std::size_t>(baseline.status)), to_string(size_), baseline.reason,
                advice(lab_.spec, baseline));
}

void Sweep::start() {
  const Outcome outcome = lab_.bench->prepare(workload_);
  if (outcome.status != Status::ok) refuse(outcome);
  written_ = outcome.written;
  if (const Outcome drift = drift_.empty() ? lab_.bench->check_drift() : Outcome{};
      drift.status != Status::ok) {
    drift_ = drift.reason;
    method_.restore_each_launch = true;
  }
  screen_replaced_functions();
}

void Sweep::screen_replaced_functions() {
  for (const Trial& trial : trials_) lab_.program.prefetch(trial.launch.setting);
  std::vector<std::pair<std::size_t, Lab::Candidate>> replaced;
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    const Setting& setting = trials_[i].launch.setting;
    if (&lab_.program.function(setting) != functions_[i])
      replaced.emplace_back(i, lab_.candidate(setting, size_));
  }
  run(std::move(replaced));
}

std::string Sweep::journal_key(std::size_t index) const {
  const Launch& launch = trials_[index].launch;
  return fmt::format("{}: {}, grid {}, shared {}, code {}{}", to_string(size_), to_string(launch.setting),
                     to_string(launch.grid), launch.shared_bytes, functions_[index]->kernel.code_hash,
                     method_.restore_each_launch ? ", restored" : "");
}

void Sweep::screen_ready(std::span<const Point> points) {
  std::vector<Setting> settings;
  for (const Point& point : points) settings.push_back(setting_of(lab_.spec, point));

  std::vector<std::pair<std::size_t, Lab::Candidate>> added;
  for (Lab::Candidate& candidate : lab_.candidates(settings, size_)) {
    Trial& trial = candidate.trial;
    const Point asked = trial.point;
    // A cap that does not bind was never tested, so the launch counts as the uncapped one.
    Setting uncapped = trial.launch.setting;
    uncapped.waves = 0;
    if (trial.launch.setting.waves > 0 && trial.launch.setting != lab_.spec.baseline &&
        space_.contains(point_of(uncapped)) &&
        lab_.geometry.place(uncapped, size_, 0).launch.grid == trial.launch.grid) {
      trial.launch.setting = uncapped;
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

void Sweep::run(std::vector<std::pair<std::size_t, Lab::Candidate>> candidates) {
  std::vector<std::size_t> pending;
  std::vector<Call> calls;
  for (auto& [index, candidate] : candidates) {
    Trial& trial = trials_[index] = std::move(candidate.trial);
    functions_[index] = candidate.function;
    try {
      if (trial.status == Status::ok) calls_[index] = lab_.call(candidate);
    } catch (const BadInput& error) {
      trial.take({Status::unlaunchable, error.what(), {}});
    }
    if (trial.status == Status::ok) {
      // One bad moment of the baseline must not refuse every later run.
      const auto outcome = journal_.find(journal_key(index));
      if (outcome && (outcome->status == Status::ok || trial.launch.setting != lab_.spec.baseline)) {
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
  lab_.bench->screen(calls, method_, [&](const Outcome& outcome) {
    trials_[*next].take(outcome);
    journal_.record(journal_key(*next++), outcome);
  });
}

std::vector<Trial> Sweep::screen(std::span<const Point> points) {
  prefetch(points);
  // The GPU takes what is compiled while the rest compiles.
  for (std::vector<Point> waiting(points.begin(), points.end()); !waiting.empty();) {
    const auto is_ready = [&](const Point& point) {
      return lab_.program.is_ready(setting_of(lab_.spec, point));
    };
    (void)lab_.program.function(setting_of(lab_.spec, waiting.front()));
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

std::vector<Outcome> Sweep::sample(std::span<const Point> points, int rounds) {
  return sample(points, method_, rounds);
}

std::vector<Outcome> Sweep::sample_with_other_cache(std::span<const Point> points, int rounds) {
  return sample(points, {opposite(method_.cache), method_.restore_each_launch}, rounds);
}

std::vector<Outcome> Sweep::sample(std::span<const Point> points, const Method& method, int rounds) {
  std::vector<Call> calls;
  for (const Point& point : points) calls.push_back(calls_[indices_.at(point)]);
  std::vector<Outcome> outcomes = lab_.bench->sample(calls, method, rounds);
  // A config that fails only now and then must not get another chance in the next run.
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (outcomes.at(i).status != Status::ok)
      journal_.record(journal_key(indices_.at(points[i])), outcomes[i]);
  }
  return outcomes;
}

std::size_t Sweep::index_of(const Setting& setting) {
  const Point point = point_of(setting);
  if (!indices_.contains(point)) screen({&point, 1});
  return indices_.at(point);
}

const Trial* Sweep::failure_of(const Setting& setting) const {
  const auto found = indices_.find(point_of(setting));
  if (found == indices_.end()) return nullptr;
  const Trial& trial = trials_[found->second];
  return trial.status == Status::ok || trial.status == Status::unlaunchable ? nullptr : &trial;
}

void Sweep::prefetch(std::span<const Point> points) {
  for (const Point& point : points) lab_.program.prefetch(setting_of(lab_.spec, point));
}

std::size_t Sweep::batch_size() const { return std::clamp(lab_.program.parallelism(), 8U, 16U); }

// The baseline's registers stand in for those of a function that is not compiled yet.
std::vector<float> Sweep::features(const Point& point) const {
  const Setting setting = setting_of(lab_.spec, point);
  const std::int64_t shared_bytes =
      std::max<std::int64_t>(lab_.geometry.place(setting, size_, 0).launch.shared_bytes, 0);
  Resources resources = lab_.kernel().resources;
  resources.max_threads = max_threads_per_block;
  const Occupancy occupancy =
      occupancy_of(lab_.gpu, resources, setting.block, shared_bytes, setting.carveout);
  const double blocks =
      static_cast<double>(lab_.geometry.place(setting, size_, occupancy.blocks_per_sm).launch.grid.volume());
  const auto scaled = [](double value, double bits) {
    return static_cast<float>(std::min(std::log2(value) / bits, 1.0));
  };
  return {scaled(static_cast<double>(setting.block.volume()), 10), static_cast<float>(occupancy.fraction),
          scaled(1 + blocks / lab_.gpu.model.sm_count, 12)};
}

}  // namespace autotune
