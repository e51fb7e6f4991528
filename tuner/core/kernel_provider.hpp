#pragma once

#include <span>

#include "core/compiled.hpp"
#include "core/trial.hpp"

namespace autotune {

/// Where the function for a setting comes from.
class KernelProvider {
 public:
  virtual ~KernelProvider() = default;

  /// A hint that `function` will be asked for this setting.
  virtual void prefetch(const KernelConfig& /*config*/) {}
  /// Waits for it. Settings that launch one function get the same object, which lives as long as the program.
  virtual const Compiled& function(const KernelConfig& config) = 0;
  /// Whether `function` would not have to wait.
  virtual bool is_ready(const KernelConfig& /*config*/) { return true; }
  /// How many functions can be built at once.
  [[nodiscard]] virtual unsigned parallelism() const { return 1; }

  /// Checks that the functions of these settings are the code that the user's build makes. If it returns
  /// false, they were not, and from now on `function` gives code that is.
  virtual bool confirm(std::span<const KernelConfig> /*configs*/) { return true; }
};

}  // namespace autotune
