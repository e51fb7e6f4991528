// Tunes a kernel inside this process, with its real arguments. Link autotune::tuner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <autotune/config.hpp>
#include <autotune/detail/request.hpp>
#include <autotune/error.hpp>

namespace autotune {

/// The work of one launch, and the device memory that it writes. Each buffer ends as it began.
class Problem {
 public:
  explicit Problem(std::vector<std::int64_t> threads) { request_.threads = std::move(threads); }

  /// The kernel writes it and never reads it. It is poisoned before each check, and compared.
  template <class T>
  Problem& output(T* data, std::size_t count) {
    return add(detail::Use::output, data, count);
  }
  /// The kernel reads and writes it. It is restored before each check, and compared.
  template <class T>
  Problem& inout(T* data, std::size_t count) {
    return add(detail::Use::inout, data, count);
  }
  /// The kernel writes it, and what it holds afterwards does not matter.
  template <class T>
  Problem& scratch(T* data, std::size_t count) {
    return add(detail::Use::scratch, data, count);
  }
  /// Optional: a config that writes to it, or reads past it, is then caught.
  template <class T>
  Problem& input(const T* data, std::size_t count) {
    return add(detail::Use::input, data, count);
  }

  /// The block that is known to be right. By default 256, 16x16 or 8x8x4.
  Problem& baseline(Dims block) {
    request_.baseline = block;
    return *this;
  }
  /// The dynamic shared memory, as an expression of a spec: "block_x * 4".
  Problem& shared_bytes(std::string expression) {
    request_.shared_bytes = std::move(expression);
    return *this;
  }
  /// For the floating-point buffers, in place of the default that scales with the type.
  Problem& tolerance(double rtol, double atol) {
    request_.tolerance = {rtol, atol};
    return *this;
  }
  /// The most configs to try.
  Problem& budget(std::int64_t configs) {
    request_.budget = configs;
    return *this;
  }
  /// Where the result is stored. By default, where autotune::find looks.
  Problem& profiles(std::string folder) {
    request_.profiles = std::move(folder);
    return *this;
  }

  [[nodiscard]] const detail::TuneRequest& detail_request() const { return request_; }

 private:
  template <class T>
  Problem& add(detail::Use use, const T* data, std::size_t count) {
    request_.regions.push_back({use, data, count * sizeof(T), detail::element_name<T>()});
    return *this;
  }

  detail::TuneRequest request_;
};

/// The threads that the kernel needs on each axis. They are also the sizes that autotune::find then takes.
template <class... Counts>
Problem threads(Counts... counts) {
  static_assert(sizeof...(Counts) >= 1 && sizeof...(Counts) <= 3, "a grid has one to three axes");
  static_assert((std::is_integral_v<Counts> && ...), "counts are integers");
  return Problem({static_cast<std::int64_t>(counts)...});
}

struct Result {
  Config config;
  double time_us;
  double baseline_us;
};

namespace detail {
Result tune(const std::string& name, const TuneRequest& request, const Invocation& invocation);
}

/// Sweeps, verifies and times `kernel` on the current device, and stores the winner as `name`, for this size
/// alone. Waits for the device first. Throws Error.
///
/// A config that faults ends this process's CUDA context, and one that hangs is not stopped. Each config is
/// noted before it is tried, so a later run of the same program leaves out one that never came back.
template <class... Params, class... Args>
Result tune(const std::string& name, void (*kernel)(Params...), const Problem& problem, Args&&... args) {
  static_assert(sizeof...(Params) == sizeof...(Args), "pass one argument for each parameter of the kernel");
  const auto with_converted = [&](Params... params) {
    return detail::tune(name, problem.detail_request(),
                        {reinterpret_cast<const void*>(kernel),
                         {detail::argument_value(params)...},
                         {AUTOTUNE_ARCHITECTURES}});
  };
  return with_converted(std::forward<Args>(args)...);
}

}  // namespace autotune
