#pragma once

#include <future>
#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "compile/source_unit.hpp"
#include "core/kernel_provider.hpp"

namespace autotune {

/// Compiles a spec's source for one target, once for each distinct function. Call `prefetch` for the configs
/// that will be needed, `function` to wait for one, and `confirm` on the winners.
///
/// The baseline and each winner come from a compile of their own with nvcc, as the user's program does. The
/// other functions come by the quickest Route that has not been seen to make other code. Launch bounds are
/// put on the PTX in the same way, until nvcc is seen to make other code of them. A provider serves one
/// thread, and `unit`, `baseline` and `pool` must outlive it.
class SourceProvider final : public KernelProvider {
 public:
  SourceProvider(const SourceUnit& unit, const KernelConfig& baseline, CompilePool& pool, CodeTarget target);

  void prefetch(const KernelConfig& config) override;
  const Compiled& function(const KernelConfig& config) override;
  bool is_ready(const KernelConfig& config) override;
  [[nodiscard]] unsigned parallelism() const override { return pool_.jobs(); }
  bool confirm(std::span<const KernelConfig> configs) override;

  /// Prefetches every config of a space. If each of its functions can have a core, nvcc compiles them all.
  /// They then end with the baseline, and no winner has to be compiled again. If the configs are not known
  /// yet, pass none, which only starts the comparison of the two compilers.
  void prefetch_space(std::span<const KernelConfig> configs);

  /// Call this first if results will be shown without a call to `confirm`. Batches then serve only where
  /// compiling each function alone would take minutes.
  void use_only_nvcc() { route_ = unit_.prefers_batches() ? Route::batches : Route::alone; }

 private:
  /// Each route gives way to the next.
  enum class Route : std::uint8_t { untried_nvrtc, nvrtc, batches, alone };

  /// Remembers SourceUnit::identity, which would otherwise take a fifth of the time of a warm sweep.
  [[nodiscard]] const std::string& identity_of(const KernelConfig& config) const;
  [[nodiscard]] bool is_baseline(const KernelConfig& config) const;

  /// Starts the compile of this one function, unless that has been done.
  const std::shared_future<Compiled>& compile_alone(const KernelConfig& config, Compiler compiler);
  /// Starts the functions that `prefetch` has put off, once it is known that they go in batches.
  void submit_waiting();
  /// Returns the compile that serves `config` for now, without waiting for it. If it turns out unusable, the
  /// next call returns another.
  const std::shared_future<Compiled>& current_compile(const KernelConfig& config);
  const std::shared_future<Compiled>& compile_with_bounds(const KernelConfig& config);

  /// Whether nvcc makes the same code of this config alone.
  bool matches_nvcc(const Compiled& quick, const KernelConfig& config);
  bool confirm_bounds(const KernelConfig& config);

  const SourceUnit& unit_;
  const KernelConfig& baseline_;
  CompilePool& pool_;
  CodeTarget target_;
  mutable std::map<std::tuple<Values, std::array<unsigned, 3>, int, LaunchBounds>, std::string> identities_;
  std::map<std::pair<std::string, Compiler>, std::shared_future<Compiled>> functions_;
  std::map<std::string, std::shared_future<Compiled>> with_bounds_;  // The key is a config's identity.
  std::set<std::string> bounds_for_nvcc_;                            // It has identities too.
  std::map<std::string, std::shared_future<Compiled>> batched_;      // The key is a config's identity.
  std::map<std::string, KernelConfig> waiting_;  // These were prefetched, and nvcc has not been given them.
  Route route_;
};

}  // namespace autotune
