// What a program's device code says of itself.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

/// What a replay of a kernel has to know.
struct KernelCode {
  std::string hash;
  /// The `__device__` and `__managed__` variables of its module.
  std::shared_ptr<const std::vector<std::string>> globals;
  /// Its `__constant__` ones, which may hold pointers.
  std::shared_ptr<const std::vector<std::string>> constants;
  /// A call whose effect no snapshot undoes, such as "printf". Empty if there is none.
  std::string lasting_call;
};

/// The kernels of a cubin, by symbol. Throws BadInput if it is damaged.
std::map<std::string, KernelCode> kernels_in(std::string_view cubin);

/// One piece of a fat binary.
struct Target {
  int compute_capability = 0;
  bool is_ptx = false;

  auto operator<=>(const Target&) const = default;

  [[nodiscard]] bool runs_on(int gpu_compute_capability) const;
  /// "sm_80", or "compute_80".
  [[nodiscard]] std::string name() const;
};

/// What the fat binary at `image`, as a program hands it to the driver, has code for. Empty for any other
/// image.
std::vector<Target> targets_of(const void* image);

}  // namespace autotune
