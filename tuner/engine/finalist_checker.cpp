#include "engine/finalist_checker.hpp"

#include <algorithm>

#include "core/verdict.hpp"
#include "engine/code_checks.hpp"
#include "engine/hidden_conditions.hpp"
#include "engine/launch_proofs.hpp"
#include "engine/other_launches.hpp"
#include "engine/overflow.hpp"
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

bool has_varied_sibling(const std::vector<Buffer>& buffers, const std::vector<WrittenRange>& written,
                        std::size_t index) {
  const std::optional<FieldPlace>& own = buffers[index].field;
  for (std::size_t i = 0; own && i < written.size(); ++i) {
    const std::optional<FieldPlace>& other = buffers[i].field;
    if (other && other->array == own->array && written[i].lowest < written[i].highest) return true;
  }
  return false;
}

/// The probes that one config has passed.
struct Passes {
  std::vector<Values> sizes;  // The tuned size is the first.
  bool doubled_grid = false;
  Values failed_size{};  // It failed on some data there, so its passes at that size do not count.
};

Outcome failure_at(const Probe& probe, const Outcome& outcome) {
  std::string inputs = probe.change.describe();
  if (inputs.empty() && probe.data.kind != TestData::Kind::usual) inputs = describe(probe.data.kind);
  if (probe.has_spare_buffers()) {
    inputs += fmt::format("{}larger buffers, and {}", inputs.empty() ? "" : " and ",
                          probe.buffers == Probe::Buffers::zeros_for_pointers
                              ? "zeros for any null pointer"
                              : "made-up ones for any null or aliased pointer");
  }
  return {outcome.status,
          fmt::format("at {}{}{}, {}", to_string(probe.size), inputs.empty() ? "" : " with ", inputs,
                      outcome.reason),
          {}};
}

}  // namespace

LaunchPlanner& FinalistChecker::planner_for(const Probe& probe) {
  if (!probe.has_spare_buffers()) return planner_;
  if (!with_spare_buffers_) with_spare_buffers_.emplace(with_spare_buffers(planner_), planner_);
  return with_spare_buffers_->planner;
}

LaunchPlanner& FinalistChecker::planner_like_lookup() {
  if (!like_lookup_) like_lookup_.emplace(without_hidden_conditions(planner_.spec), planner_);
  return like_lookup_->planner;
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
  if (probe.buffers == Probe::Buffers::zeros_for_pointers) {
    for (const std::string& name : null_inputs(planner_))
      std::ranges::find(workload.buffers, name, &Buffer::name)->data = {Data::Kind::fill};
  }
  probe.change.apply(planner.spec, workload.baseline);
  // A loop may never end on zeros or NaN, or take very long with a larger scalar.
  if (probe.data.kind != TestData::Kind::usual || probe.change != InputChange{} || !probe.series.empty() ||
      probe.has_spare_buffers())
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
  constexpr double longest_row_us = 20'000;
  if (probe.buffers == Probe::Buffers::for_long_rows &&
      outcome.samples_us.at(0) > std::max(longest_row_us, 4 * baseline_us))
    return baseline_failures_[probe] = "the baseline takes too long";
  if (!probe.has_spare_buffers()) note_outputs(outcome.written);
  return {};
} catch (const BadInput& error) {
  return error.what();
}

std::optional<Outcome> FinalistChecker::verify(const Probe& probe, const Workload& workload,
                                               KernelConfig config) try {
  if (probe.doubles_grid) config.waves *= 2;
  // A lookup serves the config even where it breaks a condition on a size that is no axis.
  const std::string broken = planner_.spec_formulas.violated(config, probe.size);
  const bool lookup_misses_it = planner_.spec.uses_tuning_variable(broken);
  LaunchPlanner& planner = lookup_misses_it ? planner_like_lookup() : planner_for(probe);
  if (lookup_misses_it && probe.has_spare_buffers()) return std::nullopt;
  const PlannedLaunch candidate = planner.plan(config, probe.size);
  if (!candidate.ok()) return std::nullopt;
  std::optional<Outcome> result;
  KernelCall call = planner.spec_formulas.call(candidate);
  probe.change.apply(planner.spec, call);
  planner.executor->screen(workload, {call}, std::nullopt, [&](const Outcome& outcome) { result = outcome; });
  if (result->status != Status::ok && lookup_misses_it) {
    result->reason += fmt::format("; a lookup cannot keep to \"{}\" until its sizes are in \"axes\"",
                                  as_written(planner_.spec, broken));
  }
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

  std::vector<Passes> passes(trials.size(), {{evaluator.size()}});
  std::string last_obstacle = "the spec's conditions rule it out";
  std::string pointers_obstacle;
  for (auto& [probe, wanted] : trials_by_probe) {
    std::erase_if(wanted, [&](std::size_t i) { return results[i].outcome.status != Status::ok; });
    if (wanted.empty()) continue;
    Workload workload;
    const std::string why_not = prepare(probe, tuned, baseline_us, workload);
    const bool is_other_size = probe.size != evaluator.size() && !probe.has_spare_buffers();
    if (!why_not.empty()) {
      if (is_other_size) last_obstacle = why_not;
      if (probe.buffers == Probe::Buffers::for_pointers) pointers_obstacle = why_not;
      continue;
    }
    for (const std::size_t i : wanted) {
      const std::optional<Outcome> outcome = verify(probe, workload, trials[i].launch.config);
      if (!outcome || outcome->status == Status::unlaunchable) continue;
      if (probe.doubles_grid) {
        passes[i].doubled_grid = outcome->status == Status::ok;
      } else if (outcome->status == Status::ok) {
        if (is_other_size) passes[i].sizes.push_back(probe.size);
      } else if (probe.only_limits_size) {
        passes[i].failed_size = probe.size;
      } else {
        results[i].outcome = failure_at(probe, *outcome);
      }
    }
  }

  std::string unverifiable = tuned.is_captured ? why_capture_is_unverifiable(tuned) : why_unverifiable(tuned);
  if (unverifiable.empty() && !pointers_obstacle.empty()) {
    unverifiable = fmt::format(
        "a pointer is null or an alias, and a probe with a buffer for it cannot run, as {}; give it one in "
        "the spec",
        pointers_obstacle);
  }
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const KernelConfig& config = trials[i].launch.config;
    CheckResult& result = results[i];
    std::erase(passes[i].sizes, passes[i].failed_size);
    if (!is_proved_block_change(planner_, config)) result.unverifiable = unverifiable;
    result.unservable = why_lookup_cannot_avoid_overflow(planner_, config, evaluator.size());
    if (passes[i].sizes.size() == 1) result.exact_only = "no other size could be probed: " + last_obstacle;
    if (may_outgrow_the_gpu(planner_.spec.rule, config))
      result.exact_only = "at a larger size its cooperative grid might not be resident";
    if (tuned.is_captured) result.exact_only = "its arguments are those of one launch";
    result.limits = size_limits(planner_, trials[i], passes[i].sizes, passes[i].doubled_grid);
  }
  check_on_other_launches(planner_, other_launches_, trials, results);
  return results;
}

}  // namespace autotune
