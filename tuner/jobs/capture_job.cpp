#include "jobs/capture_job.hpp"

#include <algorithm>
#include <span>

#include "analysis/symbol_names.hpp"
#include "capture/capture_file.hpp"
#include "capture/launch_tracer.hpp"
#include "compile/ptx.hpp"
#include "core/test_data.hpp"
#include "support/hash.hpp"

namespace autotune {

CaptureJob::CaptureJob(const Capture& capture, Executor& executor, Compilers* compilers, const Budget& budget)
    : capture_(capture),
      gpu_(executor.session().gpu.model),
      start_(executor.now()),
      kernel_(capture, executor, compilers),
      replay_(capture, kernel_, executor) {
  const Gpu& gpu = executor.session().gpu;
  job.budget = budget;
  try {
    const Executor::Deadline deadline(executor, budget.seconds > 0 ? start_ + budget.seconds : INFINITY);
    division_ = find_work_division(capture.launches.front().shape, kernel_.own().kernel, gpu, replay_);
    job.spent_seconds = executor.now() - start_;
  } catch (const OutOfTime&) {
    // Tuning then has no time, and keeps the baseline. It advises a budget that holds about all these
    // replays.
    constexpr double usual_launches = 80;
    job.spent_seconds = budget.seconds + usual_launches * replay_.own_time_us() / 1e6;
  }
  // Threads that only read past the end may do no harm in a test, so the code has the last word.
  if (const auto code = analysis::code_of(kernel_.own())) {
    const LaunchTracer tracer(*code, capture.launches.front());
    for (int axis = division_.loops_over_grid ? 1 : 0; axis < 3; ++axis)
      division_.has_bounds_check.at(axis) =
          division_.has_bounds_check.at(axis) && !tracer.has_work_beyond_grid(axis);
  }
  job.spec = spec_with_rule(capture.launches.front(), gpu);
  // Its sizes count threads, so it must never answer a lookup that is meant for the kernel's own spec.
  job.spec.name += ".capture";
  job.provider = &kernel_;
  if (kernel_.can_recompile()) job.bounds = BoundsSearch::in_ptx;
  job.sizes = job.spec.sizes;
  job.profile = {.build = {captured_compiler,
                           gpu.architecture(),
                           {},
                           {{"code", capture.code.front()}},
                           hash(format_json(json_of(capture)))},
                 .rule = job.spec.rule,
                 .origin = {.kernel = DemangledFunction(capture.symbol).name, .is_experiment = true}};
  for (const CapturedLaunch& other : std::span(capture.launches).subspan(1)) {
    job.other_launches.emplace_back(spec_with_rule(other, gpu)).name =
        fmt::format("the program's launch {}, {}", other.number, to_string(other.shape));
  }
}

Retuning CaptureJob::advice(const SizeReport& report) const {
  const auto is_made_up = [](const Buffer& buffer) { return varies(buffer, TestData::Kind::wide); };
  return advise(capture_, kernel_.own().kernel.blocks, division_, report,
                std::ranges::any_of(job.spec.buffers, is_made_up));
}

std::optional<AppliedWinner> CaptureJob::keep_winner(const SizeReport& report,
                                                     const fs::path& profile_folder) {
  if (report.needed_budget > 0) return std::nullopt;
  const Shape& own = capture_.launches.front().shape;
  std::optional<AppliedWinner> winner;
  std::string cubin;
  if (report.proved) {
    const Trial& trial = report.trials[*report.proved];
    const KernelConfig& config = trial.launch.config;
    winner = {
        own, config.block, config.bounds, {}, report.trials[report.baseline].time_us(), trial.time_us()};
    if (config.bounds.are_set()) cubin = kernel_.function(config).cubin;
    // The assembler may fuse a multiplication and an addition in one variant and not in another.
    if (!repays_replacing(*winner) || (!cubin.empty() && !replay_.gives_same_bits(trial.launch)))
      winner.reset();
  }
  // A search that was cut short, or that had no compiler, must not cost the user an earlier winner.
  KernelWinners kernel{capture_.symbol, gpu_, capture_.code.front(), capture_.program};
  std::optional<AppliedWinner> earlier = stored_winner(profile_folder, kernel, own);
  const auto is_earlier = [&](const Trial& trial) {
    return trial.launch.config.block == earlier->block && trial.launch.config.bounds == earlier->bounds;
  };
  if (earlier && std::ranges::none_of(report.trials, is_earlier) &&
      (!winner || winner->speedup() < earlier->speedup()))
    return earlier;
  for (const std::string& symbol : kernels_that_never_wait(kernel_.own().ptx))
    kernel.never_waiting.push_back(hash(symbol));
  save_winner(profile_folder, kernel, own, winner, cubin);
  return winner;
}

Spec CaptureJob::spec_with_rule(const CapturedLaunch& launch, const Gpu& gpu) const {
  Spec spec = replay_.spec_of(launch);
  set_launch_rule(launch.shape, division_, gpu, spec);
  if (launch.shape.shared_bytes > 0 && capture_.function_shared_limit)
    spec.where.push_back(fmt::format("{} <= {}", spec.rule.shared_bytes, *capture_.function_shared_limit));
  return spec;
}

}  // namespace autotune
