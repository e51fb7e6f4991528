#pragma once

#include <optional>

#include "inject/gpu_replayer.hpp"
#include "inject/inventory.hpp"
#include "inject/recorder.hpp"
#include "observe/request.hpp"

namespace autotune::inject {

/// A launch that the program is waiting to make, and what the ledger says of it.
class HeldLaunch {
 public:
  HeldLaunch(const RunRequest& request, Recorder& recorder, const LaunchCall& call)
      : request_(request), recorder_(recorder), call_(call), gpu_(recorder.current_gpu()) {}

  /// Its time, if its like has run before.
  [[nodiscard]] std::optional<double> expected_us() const;
  [[nodiscard]] bool is_worth(double time_us) const;

  /// Makes a dry run, and tunes it if it is then worth it. Returns whether it did. Nothing else may be using
  /// the GPU. Throws Error if it cannot be replayed, and ends the process if a replay is fatal.
  bool tune(CUfunction function, const Inventory& inventory, Allowance& dry_runs);

  void conclude(Retuning::Verdict verdict, std::string reason) const;

 private:
  bool try_shapes(GpuReplayer& replayer, CUfunction function, const Journal& journal, Allowance& dry_runs);
  void put_back(GpuReplayer& replayer) const;
  [[nodiscard]] std::string own_key() const;
  [[nodiscard]] Seconds timeout_for(double time_us) const;
  [[nodiscard]] std::optional<Retuning> exchange(std::optional<Retuning> result) const;
  void conclude(Retuning result) const;

  const RunRequest& request_;
  Recorder& recorder_;
  const LaunchCall& call_;
  const Gpu& gpu_;
  Allowance::Clock::time_point start_;
};

}  // namespace autotune::inject
