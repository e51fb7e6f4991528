// The one call that does all tuning. The command line, shards and autotune::tune each make a Job, and call
// this.
//
//     Progress quiet;
//     const KernelResults results = tune(job, executor, quiet);
//     save_kernel_profile(folder, gpu, job.spec.name, results.profile, warn);
//
// At each size it screens the configs that the search picks, races the fastest, and probes the winners. It
// prints nothing, and writes nothing but the job's journal.
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/executor.hpp"
#include "core/kernel_provider.hpp"
#include "engine/bounds_search.hpp"
#include "profile/journal.hpp"
#include "profile/kernel_results.hpp"
#include "search/space.hpp"

namespace autotune {

class CounterReader;

/// Says what to tune and how, with nothing of the command line in it. job_from_spec makes one from a source
/// file, and CaptureJob from a capture. Only `spec`, `provider`, `profile` and `sizes` are required. What it
/// points to must outlive `tune`.
struct Job {
  Spec spec;  // It has been resolved against the compiled kernel.
  KernelProvider* provider = nullptr;
  KernelProfile profile;  // It has the build, the rule and the origin. Tuning adds the measurements.

  std::vector<Values> sizes;
  Budget budget;
  Cache cache = Cache::warm;
  std::uint64_t seed = 0;
  BoundsSearch bounds = BoundsSearch::none;

  std::vector<KernelConfig> hints;            // The search tries these first.
  std::vector<KernelConfig> earlier_winners;  // The result lists those of them that are seen to fail.
  const Journal* journal = nullptr;           // Trials that it holds are not screened again.
  CounterReader* counters = nullptr;          // It reads the hardware counters, after the last size.

  /// The other launches of a captured kernel, each with its own arguments and memory. A winner must pass
  /// them.
  std::vector<Spec> other_launches;

  /// If this is set, only the part of the space that it returns is searched.
  std::function<Space(Space)> narrow_space;
  /// The results of searching such parts. `tune` races their finalists and does not search again. A config
  /// that failed in any part stays failed.
  std::span<const KernelResults> partial_results;

  double spent_seconds = 0;  // Making the job took this much of a time budget.
};

/// How far tuning has come.
struct TuningStep {
  Values size;
  std::size_t screened = 0;  // configs, at this size
  std::size_t planned = 0;   // It is 0 if it is not known.
  double fastest_us = INFINITY;
  double seconds_left = 0;    // It is for the whole job, and 0 if it is not known.
  bool is_verifying = false;  // The search is over, and its fastest configs are raced and probed.
};

/// Receives events while `tune` runs, so that the caller decides what to print and when to save. Override the
/// calls that you need; the others do nothing. They run on the caller's thread, and tuning waits for them.
class Progress {
 public:
  virtual ~Progress() = default;

  virtual void advanced(const TuningStep& /*step*/) {}
  /// `profile` has all results so far. Saving it keeps the finished sizes of a job that fails later.
  virtual void profile_changed(const KernelProfile& /*profile*/) {}
  virtual void size_finished(const SizeReport& /*report*/) {}
  virtual void warn(const std::string& /*text*/) {}
};

/// A size at which a time budget runs out keeps its baseline, and has a report but no place in the profile.
/// Later sizes have neither. Throws BadInput for a spec that cannot be tuned, Refusal if the baseline fails,
/// and Unavailable if the GPU cannot be used.
KernelResults tune(const Job& job, Executor& executor, Progress& progress);

}  // namespace autotune
