#include "engine/size_evaluator.hpp"

#include <algorithm>
#include <utility>

#include "core/verdict.hpp"
#include "engine/code_checks.hpp"
#include "engine/config_space.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Adds the likeliest cause to a failure at a size that a 32-bit index cannot reach.
Outcome with_overflow_named(Outcome outcome, const Spec& spec, const KernelCall& call) {
  if (outcome.status == Status::ok || outcome.status == Status::unlaunchable || spec.is_captured)
    return outcome;
  if (const std::string what = beyond_32_bits(spec.buffers, call); !what.empty())
    outcome.reason +=
        fmt::format("; {}, so a 32-bit index overflows, and the kernel must compute it in size_t", what);
  return outcome;
}

std::string advice(const Spec& spec, const Workload& workload, const Outcome& outcome) {
  if (outcome.status == Status::timeout)
    return "\nRaise --timeout if it is only slow, or name another \"baseline\".";
  if (outcome.status != Status::fault || spec.is_captured ||
      !beyond_32_bits(spec.buffers, workload.baseline).empty())
    return {};
  const auto indices = std::ranges::find_if(spec.buffers, [](const Buffer& buffer) {
    return !info(buffer.element).is_float() && buffer.data.kind == Data::Kind::random;
  });
  if (indices == spec.buffers.end()) {
    return "\nCheck each buffer's \"count\", and that a buffer of indices has a \"range\" or a \"file\" of "
           "valid ones.";
  }
  return fmt::format(
      "\nIf '{}' holds indices, give it valid ones with \"range\": [0, \"{}\"] or a \"file\". Otherwise "
      "check each buffer's \"count\".",
      indices->name, spec.rule.axes.front());
}

/// A grid of several blocks that tuning or a lookup would launch: the baseline's, or that of a narrower
/// block or a larger size.
std::optional<Dims> several_blocks(const LaunchPlanner& planner, const Space& space, const Trial& baseline,
                                   const Values& size) {
  if (baseline.launch.grid.volume() > 1) return baseline.launch.grid;
  const auto splits = [&](const KernelConfig& config, const Values& at) -> std::optional<Dims> {
    try {
      const PlannedLaunch planned = planner.spec_formulas.place(config, at, 1);
      if (planned.failure.empty() && planned.launch.grid.volume() > 1) return planned.launch.grid;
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
  // A grid that is sized by the SM count takes its work from a queue, and needs no blockIdx.
  const bool is_persistent = !spec.rule.counts_threads && mentions(spec.rule.extent.front(), "sm_count");
  if (planner.kernel().blocks.block_rank > 0 || is_persistent || spec.is_captured) return;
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
  const PlannedLaunch baseline = planner.plan(planner.spec.baseline, size_);
  check_launch(planner, space_, baseline.untimed_trial(), size_);
  workload_ = planner.spec_formulas.workload(baseline, seed);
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
  if (!planner_.spec.is_captured) check_baseline_against_code(planner_, size_);
}

void SizeEvaluator::refuse(const Outcome& baseline) const {
  constexpr std::array verbs{
      "", "is not a usable reference", "faults", "hangs (timeout)", "does not compile", "cannot be launched"};
  throw Refusal("the baseline of {} ({}) {} at {}: {}{}", planner_.spec.name,
                to_string(planner_.spec.baseline), verbs.at(static_cast<std::size_t>(baseline.status)),
                to_string(size_), with_overflow_named(baseline, planner_.spec, workload_.baseline).reason,
                advice(planner_.spec, workload_, baseline));
}

void SizeEvaluator::run_baseline_once() {
  if (has_run_baseline_) return;
  const Outcome outcome = planner_.executor->reference(workload_);
  if (outcome.status != Status::ok) refuse(outcome);
  written_ = outcome.written;
  if (const Outcome drift = planner_.executor->check_drift(workload_); drift.status != Status::ok) {
    drift_ = drift.reason;
    method_.restore_each_launch = true;
  }
  has_run_baseline_ = true;
}

void SizeEvaluator::screen_replaced_functions() {
  for (const Trial& trial : trials_) planner_.provider.prefetch(trial.launch.config);
  std::vector<std::pair<std::size_t, PlannedLaunch>> replaced;
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    const KernelConfig& config = trials_[i].launch.config;
    if (&planner_.provider.function(config) != functions_[i])
      replaced.emplace_back(i, planner_.plan(config, size_));
  }
  run(replaced);
}

std::string SizeEvaluator::journal_key(std::size_t index) const {
  const Launch& launch = trials_[index].launch;
  return fmt::format("{}: {}, grid {}, shared {}, code {}{}", to_string(size_), to_string(launch.config),
                     to_string(launch.grid), launch.shared_bytes, functions_[index]->kernel.code_hash,
                     method_.restore_each_launch ? ", restored" : "");
}

void SizeEvaluator::screen_compiled(std::span<const KernelConfig> configs) {
  std::vector<std::pair<std::size_t, PlannedLaunch>> added;
  for (PlannedLaunch& planned : planner_.plan(configs, size_)) {
    KernelConfig& config = planned.launch.config;
    const std::string asked = to_string(config);
    // A cap that does not shrink the grid is not tested by this launch, so the trial counts as uncapped.
    KernelConfig uncapped = config;
    uncapped.waves = 0;
    if (config.waves > 0 && config != planner_.spec.baseline && space_.contains(point_of(uncapped)) &&
        planner_.spec_formulas.place(uncapped, size_, 0).launch.grid == planned.launch.grid) {
      config = uncapped;
    }
    const auto [known, is_new] = indices_.try_emplace(to_string(config), trials_.size() + added.size());
    indices_[asked] = known->second;
    if (is_new) added.emplace_back(known->second, std::move(planned));
  }
  trials_.resize(trials_.size() + added.size());
  calls_.resize(trials_.size());
  functions_.resize(trials_.size());
  run(added);
}

void SizeEvaluator::run(const std::vector<std::pair<std::size_t, PlannedLaunch>>& launches) {
  std::vector<std::size_t> pending;
  std::vector<KernelCall> calls;
  for (const auto& [index, planned] : launches) {
    Trial& trial = trials_[index] = planned.untimed_trial();
    functions_[index] = planned.function;
    try {
      if (planned.ok()) calls_[index] = planner_.spec_formulas.call(planned);
    } catch (const BadInput& error) {
      trial.take({Status::unlaunchable, error.what(), {}});
    }
    if (trial.status != Status::ok) continue;
    // A journaled failure of the baseline is retried, or one glitch would block every later run.
    const auto outcome = journal_.find(journal_key(index));
    if (outcome && (outcome->status == Status::ok || trial.launch.config != planner_.spec.baseline)) {
      trial.take(*outcome);
      ++resumed_;
    } else {
      pending.push_back(index);
      calls.push_back(calls_[index]);
    }
  }
  if (calls.empty()) return;
  auto next = pending.begin();
  planner_.executor->screen(workload_, calls, method_, [&](const Outcome& seen) {
    const Outcome outcome = with_overflow_named(seen, planner_.spec, calls_[*next]);
    trials_[*next].take(outcome);
    journal_.record(journal_key(*next++), outcome);
  });
}

std::vector<std::size_t> SizeEvaluator::screen(std::span<const KernelConfig> configs) {
  run_baseline_once();
  std::vector<KernelConfig> waiting;
  for (const KernelConfig& config : configs) {
    if (!indices_.contains(to_string(config))) planner_.provider.prefetch(waiting.emplace_back(config));
  }
  // The GPU screens the configs that are compiled while the others are still compiling.
  while (!waiting.empty()) {
    (void)planner_.provider.function(waiting.front());
    const auto is_ready = [&](const KernelConfig& config) { return planner_.provider.is_ready(config); };
    const auto rest = std::ranges::stable_partition(waiting, is_ready).begin();
    screen_compiled({waiting.begin(), rest});
    waiting.erase(waiting.begin(), rest);
  }
  std::vector<std::size_t> indices(configs.size());
  std::ranges::transform(configs, indices.begin(),
                         [&](const KernelConfig& config) { return indices_.at(to_string(config)); });
  return indices;
}

std::vector<Outcome> SizeEvaluator::sample(std::span<const std::size_t> indices, int rounds) {
  return sample(indices, method_, rounds);
}

std::vector<Outcome> SizeEvaluator::sample_with_other_cache(std::span<const std::size_t> indices,
                                                            int rounds) {
  return sample(indices, {opposite(method_.cache), method_.restore_each_launch}, rounds);
}

std::vector<Outcome> SizeEvaluator::sample(std::span<const std::size_t> indices, const TimingMethod& method,
                                           int rounds) {
  std::vector<KernelCall> calls;
  for (const std::size_t index : indices) calls.push_back(calls_[index]);
  std::vector<Outcome> outcomes = planner_.executor->sample(workload_, calls, method, rounds);
  // A config that fails only now and then must not get another chance in the next run.
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (outcomes.at(i).status != Status::ok) journal_.record(journal_key(indices[i]), outcomes[i]);
  }
  return outcomes;
}

const Trial* SizeEvaluator::failure_of(const KernelConfig& config) const {
  const auto found = indices_.find(to_string(config));
  if (found == indices_.end()) return nullptr;
  const Trial& trial = trials_[found->second];
  return trial.status == Status::ok || trial.status == Status::unlaunchable ? nullptr : &trial;
}

}  // namespace autotune
