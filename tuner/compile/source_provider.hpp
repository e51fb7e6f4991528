#pragma once

#include <future>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "compile/source_unit.hpp"
#include "core/kernel_provider.hpp"

namespace autotune {

/// Compiles a spec's source for one target, once for each distinct function. Call `prefetch` for the configs
/// that will be needed, `function` to wait for one, and `confirm` on the winners.
///
/// The baseline always comes from nvcc, as the user's program does. The other functions come from NVRTC,
/// which is quicker, until a comparison shows that the two compilers make different code. Where nvcc must
/// compile many, it does so in batches. Launch bounds are
/// put on the PTX in the same way, until nvcc is seen to make other code of them. A provider serves
/// one thread, and `unit`, `baseline` and `pool` must outlive it.
class SourceProvider final : public KernelProvider {
 public:
  SourceProvider(const SourceUnit& unit, const KernelConfig& baseline, CompilePool& pool, CodeTarget target);

  void prefetch(const KernelConfig& config) override;
  const Compiled& function(const KernelConfig& config) override { return chosen(config).get(); }
  bool is_ready(const KernelConfig& config) override;
  [[nodiscard]] unsigned parallelism() const override { return pool_.jobs(); }
  bool confirm(std::span<const KernelConfig> configs) override;

  /// Call this first if results will be shown without a call to `confirm`.
  void use_only_nvcc() { nvrtc_agrees_ = false; }

 private:
  const std::shared_future<Compiled>& submitted(const KernelConfig& config, Compiler compiler);
  /// Returns the compile that serves `config`, without waiting for it. It may be an NVRTC one that will fail.
  const std::shared_future<Compiled>& choice(const KernelConfig& config);
  /// Like `choice`, but waits to see whether NVRTC succeeds, and falls back to nvcc if not.
  const std::shared_future<Compiled>& chosen(const KernelConfig& config);
  const std::shared_future<Compiled>& bounded_choice(const KernelConfig& config);
  /// Returns the config's part of a batch, unless that is known to be unusable, and else its own compile.
  const std::shared_future<Compiled>& by_nvcc(const KernelConfig& config);
  /// Hands nvcc the functions that `prefetch` has put off.
  void submit_waiting();
  bool confirm_bounds(const KernelConfig& config);
  bool compilers_agree(const KernelConfig& config);
  [[nodiscard]] bool is_baseline(const KernelConfig& config) const;

  const SourceUnit& unit_;
  const KernelConfig& baseline_;
  CompilePool& pool_;
  CodeTarget target_;
  std::map<std::pair<std::string, Compiler>, std::shared_future<Compiled>> functions_;
  std::map<std::string, std::shared_future<Compiled>> with_bounds_;  // The key is a config's identity.
  std::set<std::string> bounds_for_nvcc_;                            // It has identities too.
  std::map<std::string, std::shared_future<Compiled>> batched_;      // The key is a config's identity.
  std::map<std::string, KernelConfig> waiting_;  // These were prefetched, and nvcc has not been given them.
  std::optional<bool> nvrtc_agrees_;             // empty until the two have been compared on the baseline
};

}  // namespace autotune
