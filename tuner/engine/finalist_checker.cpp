#include "engine/finalist_checker.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "core/verdict.hpp"
#include "engine/code_checks.hpp"
#include "engine/launch_proofs.hpp"
#include "engine/other_launches.hpp"
#include "engine/spare_buffers.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Why a workload cannot be made at another size, or empty.
std::string obstacle(const Workload& workload, const Workload& tuned, std::uint64_t free_bytes) {
  for (std::size_t i = 0; i < tuned.buffers.size(); ++i) {
    const Buffer& buffer = workload.buffers[i];
    const std::int64_t count = workload.baseline.counts[i];
    if (buffer.data.kind == Data::Kind::file && count != tuned.baseline.counts[i])
      return "its data comes from a file";
    if (buffer.is_symbol && count > tuned.baseline.counts[i]) return "a symbol would be too small";
  }
  return memory_needed(workload) > free_bytes ? "it does not fit the GPU" : "";
}

/// A lookup cannot ask for the occupancy. It keeps a cooperative grid resident only by a cap of one wave, of
/// as many blocks as were resident at the tuned size.
bool may_outgrow_the_gpu(const LaunchRule& rule, const KernelConfig& config) {
  const auto grows = [&](const std::string& text) {
    return std::ranges::any_of(rule.axes, [&](const std::string& axis) { return mentions(text, axis); });
  };
  return rule.cooperative &&
         (grows(rule.shared_bytes) || (config.waves != 1 && std::ranges::any_of(rule.extent, grows)));
}

bool has_varied_sibling(const std::vector<Buffer>& buffers, const std::vector<WrittenRange>& written,
                        std::size_t index) {
  const std::optional<FieldPlace>& own = buffers[index].field;
  for (std::size_t i = 0; own && i < written.size(); ++i) {
    const std::optional<FieldPlace>& other = buffers[i].field;
    if (other && other->array == own->array && written[i].lowest < written[i].highest) return true;
  }
  return false;
}

Outcome failure_at(const Probe& probe, const Outcome& outcome) {
  std::string inputs = probe.change.describe();
  if (inputs.empty() && probe.data.kind != TestData::Kind::usual) inputs = describe(probe.data.kind);
  if (probe.has_spare_buffers)
    inputs += fmt::format("{}larger buffers, and made-up ones for any null or aliased pointer",
                          inputs.empty() ? "" : " and ");
  return {outcome.status,
          fmt::format("at {}{}{}, {}", to_string(probe.size), inputs.empty() ? "" : " with ", inputs,
                      outcome.reason),
          {}};
}

/// Returns the largest value of an axis at which no thread's index overflows the 32-bit argument that it is
/// compared with. Returns 0 if there is no such argument, or if the block is a power of two, whose last index
/// then cannot pass the type's maximum.
std::int64_t largest_without_overflow(const LaunchRule& rule, const KernelConfig& config,
                                      const KernelConfig& baseline, const std::string& axis) {
  constexpr std::int64_t widest_tile = 1 << 20;
  const auto limit = std::ranges::find(rule.limits, axis, &LaunchRule::Limit::value);
  const bool ends_with_type = std::has_single_bit(config.block.volume()) && config.params == baseline.params;
  return limit == rule.limits.end() || info(limit->element).bytes != 4 || ends_with_type
             ? 0
             : info(limit->element).highest - widest_tile;
}

/// Returns the axes of the largest passed size that is on no axis smaller than the tuned size. That one comes
/// first in `passed_sizes`.
Values largest_enclosing(const std::vector<Values>& passed_sizes, std::size_t axes) {
  const auto volume = [&](const Values& size) {
    double product = 1;
    for (std::size_t axis = 0; axis < axes; ++axis)
      product *=
          size[axis].value < passed_sizes.front()[axis].value ? 0 : static_cast<double>(size[axis].value);
    return product;
  };
  Values largest = *std::ranges::max_element(passed_sizes, {}, volume);
  largest.resize(axes);
  return largest;
}

/// A lookup can limit only its axes, so it cannot keep a narrower integer from a buffer that another size
/// grows.
std::string why_index_may_overflow(const Spec& spec, const KernelConfig& config) {
  if (std::ranges::equal(config.params, spec.baseline.params, std::not_fn(is_narrower_integer))) return {};
  for (const std::string& variable : spec.tuning_variables()) {
    if (std::ranges::any_of(spec.buffers,
                            [&](const Buffer& buffer) { return mentions(buffer.count, variable); }))
      return fmt::format(
          "a narrower integer could overflow at a larger '{}', which a lookup does not know; add that to "
          "\"axes\"",
          variable);
  }
  return {};
}

}  // namespace

LaunchPlanner& FinalistChecker::planner_for(const Probe& probe) {
  if (!probe.has_spare_buffers) return planner_;
  if (spare_planner_) return *spare_planner_;
  return spare_planner_.emplace(spare_spec_.emplace(with_spare_buffers(planner_)), planner_.provider,
                                planner_.gpu, planner_.executor);
}

std::string FinalistChecker::prepare(const Probe& probe, const Workload& tuned, double baseline_us,
                                     Workload& workload) try {
  if (const auto known = baseline_failures_.find(probe); known != baseline_failures_.end())
    return known->second;
  if (std::ranges::any_of(series_ends_, [&](const Probe& end) { return probe.is_beyond(end); }))
    return "the baseline fails at a smaller value";
  // Each crash costs a new worker, which must read the whole capture again.
  constexpr int most_crashes_of_capture = 3;
  if (tuned.is_captured && crashes_ >= most_crashes_of_capture) return "the baseline keeps failing";
  LaunchPlanner& planner = planner_for(probe);
  const PlannedLaunch baseline = planner.plan(planner.spec.baseline, probe.size);
  if (!baseline.ok()) return baseline.failure;
  workload = planner.spec_formulas.workload(baseline, tuned.seed);
  workload.is_probe = true;
  workload.data = probe.data;
  probe.change.apply(workload.buffers);
  probe.change.apply(planner.spec, workload.baseline);
  // A loop may never end on zeros or NaN, or take very long with a larger scalar.
  if (probe.data.kind != TestData::Kind::usual || probe.change != InputChange{} || !probe.series.empty() ||
      probe.has_spare_buffers)
    workload.timeout_seconds = 2 + 1000 * baseline_us / 1e6;
  if (std::string why = obstacle(workload, tuned, free_bytes_); !why.empty()) return why;
  const Outcome outcome = planner_.executor->reference(workload);
  if (outcome.status == Status::fault || outcome.status == Status::timeout) {
    ++crashes_;
    if (!probe.series.empty()) series_ends_.push_back(probe);
  }
  if (outcome.status != Status::ok)
    return baseline_failures_[probe] =
               fmt::format("the baseline is {}: {}", to_string(outcome.status), outcome.reason);
  // The work may grow with the square of a long row, and a narrower block would then seem to hang.
  constexpr double longest_spare_probe_us = 20'000;
  if (probe.has_spare_buffers && outcome.samples_us.at(0) > std::max(longest_spare_probe_us, 4 * baseline_us))
    return baseline_failures_[probe] = "the baseline takes too long";
  if (!probe.has_spare_buffers) note_outputs(outcome.written);
  return {};
} catch (const BadInput& error) {
  return error.what();
}

std::optional<Outcome> FinalistChecker::verify(const Probe& probe, const Workload& workload,
                                               KernelConfig config) try {
  LaunchPlanner& planner = planner_for(probe);
  if (probe.doubles_grid) config.waves *= 2;
  const PlannedLaunch candidate = planner.plan(config, probe.size);
  if (!candidate.ok()) return std::nullopt;
  std::optional<Outcome> result;
  KernelCall call = planner.spec_formulas.call(candidate);
  probe.change.apply(planner.spec, call);
  planner.executor->screen(workload, {call}, std::nullopt, [&](const Outcome& outcome) { result = outcome; });
  if (result->status != Status::ok || probe.data.kind != TestData::Kind::usual ||
      probe.change != InputChange{})
    return result;
  const std::string fault =
      find_memory_fault(planner, candidate, planner.plan(planner.spec.baseline, probe.size));
  return fault.empty() ? result : Outcome{Status::wrong, fault, {}};
} catch (const BadInput&) {
  return std::nullopt;
}

void FinalistChecker::note_outputs(const std::vector<WrittenRange>& written) {
  written_.resize(std::max(written_.size(), written.size()));
  for (std::size_t i = 0; i < written.size(); ++i)
    written_[i] = {std::min(written_[i].lowest, written[i].lowest),
                   std::max(written_[i].highest, written[i].highest)};
}

std::string FinalistChecker::why_unverifiable(const Workload& tuned) const {
  const auto is_from_file = [](const Buffer& buffer) { return buffer.data.kind == Data::Kind::file; };
  for (std::size_t i = 0; i < written_.size(); ++i) {
    const auto [lowest, highest] = written_[i];
    if (!tuned.buffers[i].is_compared() || lowest < highest) continue;
    // A kernel often writes only some fields of a struct.
    if (lowest > highest && has_varied_sibling(tuned.buffers, written_, i)) continue;
    // A single result from the user's data file could not have varied, so a constant is not suspicious.
    if (lowest == highest && lowest != 0 && tuned.baseline.counts[i] == 1 &&
        std::ranges::any_of(tuned.buffers, is_from_file))
      continue;
    return fmt::format(
        "'{}' {} on all the data that was tried, which proves nothing of the code that writes it; give the "
        "inputs a \"range\" or a \"file\", and the scalars values, on which it varies",
        tuned.buffers[i].name,
        lowest == highest ? fmt::format("is always {}", lowest + 0.0) : "stays untouched");
  }
  return why_null_pointer_cannot_be_probed(planner_);
}

// Most of a capture's buffers only might be written, so they need not all vary.
std::string FinalistChecker::why_capture_is_unverifiable(const Workload& tuned) const {
  bool has_output = false;
  for (std::size_t i = 0; i < written_.size(); ++i) {
    const auto [lowest, highest] = written_[i];
    const bool is_informative =
        lowest < highest || (lowest == highest && lowest != 0 && tuned.baseline.counts[i] == 1);
    has_output = has_output || is_informative;
    if (!is_informative && tuned.buffers[i].captured.value().is_known_output)
      return fmt::format("'{}' is the same on all the data that was tried", tuned.buffers[i].name);
  }
  return has_output ? "" : "it writes nothing that varies, on all the data that was tried";
}

void FinalistChecker::set_limits(const Trial& trial, const std::vector<Values>& passed_sizes,
                                 bool passed_doubled_grid, CheckResult& result) const {
  const KernelConfig& config = trial.launch.config;
  const LaunchRule& rule = planner_.spec.rule;
  const bool is_capped = config.waves > 0;
  const bool can_grow = rule.max_grid == 0 && (!is_capped || (passed_doubled_grid && !rule.cooperative));
  for (const Values& size : passed_sizes) {
    if (!is_capped || !can_grow) break;
    const std::int64_t uncapped = planner_.spec_formulas.place(config, size, 0).launch.grid.x;
    const std::int64_t capped =
        planner_.spec_formulas.place(config, size, trial.occupancy.blocks_per_sm).launch.grid.x;
    // Only some blocks take a last, partial step. It is rounded up at the tuned size alone, so that a lookup
    // there gives the grid that was timed.
    const std::int64_t rounding = size == passed_sizes.front() ? capped - 1 : 0;
    result.max_steps = std::max({result.max_steps, std::int64_t{1}, (uncapped + rounding) / capped});
  }
  // If the config launches the same threads as the baseline, no thread has more work than there.
  const bool keeps_threads =
      is_proved_block_change(planner_, config) && rule.counts_threads && !is_capped && can_grow;
  for (std::size_t axis = 0; axis < rule.axes.size(); ++axis) {
    if (keeps_threads || (can_grow && grid_follows(planner_, config, passed_sizes.front(), axis))) {
      const std::int64_t most =
          largest_without_overflow(rule, config, planner_.spec.baseline, rule.axes[axis]);
      if (most > passed_sizes.front()[axis].value) result.max_size.push_back({rule.axes[axis], most});
      continue;
    }
    const Values& largest =
        *std::ranges::max_element(passed_sizes, {}, [&](const Values& size) { return size[axis].value; });
    result.max_size.push_back({rule.axes[axis], std::max<std::int64_t>(largest[axis].value, 1)});
  }
  if (!has_other_named_values(planner_.spec, config)) return;
  for (const NamedValue& limit : largest_enclosing(passed_sizes, rule.axes.size())) {
    const auto known = std::ranges::find(result.max_size, limit.name, &NamedValue::name);
    if (known == result.max_size.end()) {
      result.max_size.push_back(limit);
    } else {
      known->value = std::min(known->value, limit.value);
    }
  }
}

std::vector<CheckResult> FinalistChecker::check(const SizeEvaluator& evaluator,
                                                const std::vector<Trial>& trials, double baseline_us) {
  const Workload& tuned = evaluator.workload();
  std::vector<CheckResult> results(trials.size());
  note_outputs(evaluator.written());

  // Probes are ordered by size, so the buffers of one size serve all its kinds of data.
  std::map<Probe, std::vector<std::size_t>> trials_by_probe;
  const PlannedLaunch baseline = planner_.plan(planner_.spec.baseline, evaluator.size());
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const std::string fault =
        find_memory_fault(planner_, planner_.plan(trials[i].launch.config, evaluator.size()), baseline);
    if (!fault.empty()) results[i].outcome = {Status::wrong, fault, {}};
    for (const Probe& probe : plan_probes(planner_, trials[i], evaluator.size(), baseline_us, free_bytes_))
      trials_by_probe[probe].push_back(i);
  }

  std::vector<std::vector<Values>> passed_sizes(trials.size(), {evaluator.size()});
  std::vector<bool> passed_doubled_grid(trials.size());
  std::string last_obstacle = "the spec's conditions rule it out";
  for (auto& [probe, wanted] : trials_by_probe) {
    std::erase_if(wanted, [&](std::size_t i) { return results[i].outcome.status != Status::ok; });
    Workload workload;
    const std::string why_not = wanted.empty() ? "" : prepare(probe, tuned, baseline_us, workload);
    if (!why_not.empty()) {
      if (probe.size != evaluator.size() && !probe.has_spare_buffers) last_obstacle = why_not;
      continue;
    }
    for (const std::size_t i : wanted) {
      const std::optional<Outcome> outcome = verify(probe, workload, trials[i].launch.config);
      if (!outcome || outcome->status == Status::unlaunchable) continue;
      if (probe.doubles_grid) {
        passed_doubled_grid[i] = outcome->status == Status::ok;
      } else if (outcome->status != Status::ok) {
        if (!probe.only_limits_size) results[i].outcome = failure_at(probe, *outcome);
      } else if (probe.size != evaluator.size() && !probe.has_spare_buffers) {
        passed_sizes[i].push_back(probe.size);
      }
    }
  }

  const std::string unverifiable =
      tuned.is_captured ? why_capture_is_unverifiable(tuned) : why_unverifiable(tuned);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const KernelConfig& config = trials[i].launch.config;
    if (!is_proved_block_change(planner_, config)) results[i].unverifiable = unverifiable;
    if (std::string why = why_index_may_overflow(planner_.spec, config); !why.empty())
      results[i].unverifiable = why;
    if (passed_sizes[i].size() == 1)
      results[i].exact_only = "no other size could be probed: " + last_obstacle;
    if (may_outgrow_the_gpu(planner_.spec.rule, config))
      results[i].exact_only = "at a larger size its cooperative grid might not be resident";
    if (tuned.is_captured) results[i].exact_only = "its arguments are those of one launch";
    set_limits(trials[i], passed_sizes[i], passed_doubled_grid[i], results[i]);
  }
  check_on_other_launches(planner_, other_launches_, trials, results);
  return results;
}

}  // namespace autotune
