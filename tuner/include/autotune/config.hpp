#pragma once

#include <cstddef>
#include <utility>

#include <autotune/detail/table.hpp>
#include <autotune/dims.hpp>

#if __has_include(<cuda_runtime_api.h>)
#include <autotune/detail/launch.hpp>
#define AUTOTUNE_HAS_CUDA_RUNTIME 1
#endif

namespace autotune {

/// How closely the stored measurement fits the GPU and the size that were asked for.
enum class Match { exact, near_size, near_gpu, baseline };

constexpr const char* to_string(Match match) {
  switch (match) {
    case Match::exact: return "exact";
    case Match::near_size: return "near_size";
    case Match::near_gpu: return "near_gpu";
    default: return "baseline";
  }
}

namespace detail {
/// Records which table entry a Config came from, so that Config::launch can fall back to the baseline.
struct Origin {
  const DeviceTable* target;
  const Choice* choice;
  Size size;
  bool empty;
};
}  // namespace detail

/// The launch that a lookup returns for one problem size. No member throws: CUDA's errors are returned.
///
///     const autotune::Config config = autotune::find("scale")(n);
///     const cudaError_t status = config.launch(scale, stream, data, factor, n);
struct Config {
  Dims grid;
  Dims block;
  std::size_t shared_bytes;
  Match match;
  detail::Origin detail;

  /// Whether there is no work at this size. The grid is then 1.
  [[nodiscard]] constexpr bool empty() const { return detail.empty; }

#ifdef AUTOTUNE_HAS_CUDA_RUNTIME
  /// Sets what `kernel` needs on the current device before a `<<< >>>` with this config: the opt-in to
  /// more than 48 KiB of shared memory, and the carveout.
  template <class... Params>
  cudaError_t prepare(void (*kernel)(Params...)) const {
    return detail::prepare(reinterpret_cast<const void*>(kernel), *detail.target, *detail.choice,
                           shared_bytes);
  }

  /// Prepares and launches `kernel`: cooperatively where the spec says so, not at all for empty work, and
  /// with the baseline if the function as built cannot run this config.
  template <class... Params, class... Args>
  cudaError_t launch(void (*kernel)(Params...), cudaStream_t stream, Args&&... args) const {
    static_assert(sizeof...(Params) == sizeof...(Args), "pass one argument for each parameter of the kernel");
    if (empty()) return cudaSuccess;
    const auto with_converted = [&](Params... params) {
      std::array<void*, sizeof...(Params) + 1> addresses{
          const_cast<void*>(static_cast<const void*>(&params))...};
      return detail::launch(reinterpret_cast<const void*>(kernel), *detail.target, *detail.choice,
                            detail.size, {grid, static_cast<std::int64_t>(shared_bytes)}, addresses.data(),
                            stream);
    };
    return with_converted(std::forward<Args>(args)...);
  }
#endif
};

}  // namespace autotune
