// What nvcc tells a file about how its device code is compiled. A winner was verified on one machine code, so
// a lookup holds it back from a file whose kernels are compiled to another.
#pragma once

#include <array>
#include <string>

#include <autotune/detail/table.hpp>

namespace autotune::detail {

struct DeviceBuild {
  List<int> architectures;  // the virtual ones, as 900 for compute_90; empty if the build is not known
  bool relocatable = false;
};

/// A DeviceBuild as a type, so that files with different flags instantiate different templates.
template <bool Relocatable = false, int... Architectures>
struct BuiltFor {
  static constexpr std::array<int, sizeof...(Architectures)> architectures{Architectures...};
  static DeviceBuild build() { return {{architectures.data(), architectures.size()}, Relocatable}; }
};

/// Returns how `build` differs from the one that `table` was measured with, or an empty string.
inline std::string mismatch(const Table& table, const DeviceBuild& build) {
  if (build.architectures.size == 0 || table.architecture == 0) return {};
  if (table.relocatable != build.relocatable)
    return table.relocatable ? "with -rdc=true" : "without -rdc=true";
  bool has_measured = false;
  bool has_native = false;
  for (const int architecture : build.architectures) {
    has_measured = has_measured || architecture == table.architecture * 10;
    has_native = has_native || architecture == table.compute_capability * 10;
  }
  // The driver prefers the GPU's own architecture to any other.
  if (table.architecture == table.compute_capability ? has_native : has_measured && !has_native) return {};
  return "for -arch=sm_" + std::to_string(table.architecture);
}

}  // namespace autotune::detail

#if !defined(__CUDACC__) || !defined(__CUDA_ARCH_LIST__)
#define AUTOTUNE_BUILT_FOR ::autotune::detail::BuiltFor<>
#elif defined(__CUDACC_RDC__)
#define AUTOTUNE_BUILT_FOR ::autotune::detail::BuiltFor<true, __CUDA_ARCH_LIST__>
#else
#define AUTOTUNE_BUILT_FOR ::autotune::detail::BuiltFor<false, __CUDA_ARCH_LIST__>
#endif
