#pragma once

#include <future>
#include <map>

#include "capture/capture.hpp"
#include "compile/compilers.hpp"
#include "core/executor.hpp"
#include "core/kernel_provider.hpp"

namespace autotune {

/// Reads the kernel of a capture, as this GPU would run it. Only the driver can add its resources. Throws
/// Refusal if the capture has no code for the GPU.
Compiled captured_function(const Capture& capture, const Gpu& gpu);

/// Supplies a captured kernel as the program ran it, and compiles its PTX again for a config with launch
/// bounds.
class CapturedKernel final : public KernelProvider {
 public:
  /// With no `compilers`, no config may have bounds. They must outlive this.
  CapturedKernel(const Capture& capture, Executor& executor, Compilers* compilers = nullptr);

  /// Whether it can be given launch bounds.
  [[nodiscard]] bool can_recompile() const;
  [[nodiscard]] const Compiled& own() const { return own_; }

  void prefetch(const KernelConfig& config) override;
  const Compiled& function(const KernelConfig& config) override;

 private:
  Compiled own_;
  std::string architecture_;
  std::vector<std::string> flags_;
  Compilers* compilers_;
  std::map<LaunchBounds, std::shared_future<Compiled>> compiles_;
  std::map<LaunchBounds, Compiled> variants_;
};

}  // namespace autotune
