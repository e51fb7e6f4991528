#pragma once

#include <span>

#include "core/compiled.hpp"
#include "core/trial.hpp"

namespace autotune {

/// Supplies the compiled function for a config, so that the engine need not know whether it is built from
/// source or already loaded in this process. Call `prefetch` for the configs to come, then `function` for
/// each. A failed compile is a Compiled that is not ok().
class KernelProvider {
 public:
  virtual ~KernelProvider() = default;

  /// Hints that `function` will soon be called with this config.
  virtual void prefetch(const KernelConfig& /*config*/) {}
  /// Waits for the compile. Configs that share a function get the same object, which the provider owns.
  virtual const Compiled& function(const KernelConfig& config) = 0;
  /// Whether `function` would return without waiting.
  virtual bool is_ready(const KernelConfig& /*config*/) { return true; }
  /// How many functions can be built at once.
  [[nodiscard]] virtual unsigned parallelism() const { return 1; }

  /// Checks that the functions of these configs are the code that the user's build makes. If they are not, it
  /// returns false, and `function` returns the right code from then on.
  virtual bool confirm(std::span<const KernelConfig> /*configs*/) { return true; }
};

}  // namespace autotune
