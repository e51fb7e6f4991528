#pragma once

#include <future>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "compile/source_unit.hpp"
#include "core/kernel_provider.hpp"

namespace autotune {

/// A spec's source, compiled for one target: once for each distinct function.
///
/// The baseline always comes from nvcc, as the user's program does. The other functions come from NVRTC,
/// which is quicker, for as long as it has made the same code as nvcc wherever the two were compared.
class SourceProvider final : public KernelProvider {
 public:
  SourceProvider(const SourceUnit& unit, const KernelConfig& baseline, CompilePool& pool, CodeTarget target);

  void prefetch(const KernelConfig& config) override;
  const Compiled& function(const KernelConfig& config) override { return chosen(config).get(); }
  bool is_ready(const KernelConfig& config) override;
  [[nodiscard]] unsigned parallelism() const override { return pool_.jobs(); }
  bool confirm(std::span<const KernelConfig> configs) override;

  /// For results that are shown with no call to `confirm`.
  void use_only_nvcc() { nvrtc_agrees_ = false; }

 private:
  const std::shared_future<Compiled>& submitted(const KernelConfig& config, Compiler compiler);
  /// The compile whose result serves `setting`, as far as is known without waiting for that setting.
  const std::shared_future<Compiled>& choice(const KernelConfig& config);
  /// The same, after waiting to see whether NVRTC can compile it.
  const std::shared_future<Compiled>& chosen(const KernelConfig& config);
  bool compilers_agree(const KernelConfig& config);
  [[nodiscard]] bool is_baseline(const KernelConfig& config) const;

  const SourceUnit& unit_;
  const KernelConfig& baseline_;
  CompilePool& pool_;
  CodeTarget target_;
  std::map<std::pair<std::string, Compiler>, std::shared_future<Compiled>> functions_;
  std::optional<bool> nvrtc_agrees_;  // empty until the two have been compared on the baseline
};

}  // namespace autotune
