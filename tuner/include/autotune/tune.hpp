// Tunes a kernel from inside a program, on a copy of its real arguments. Link autotune::tuner.
//
//     const auto problem = autotune::threads(n).inout(data, n);
//     const autotune::Result result = autotune::tune("scale", scale, problem, data, factor, n);
//     result.config.launch(scale, stream, data, factor, n);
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

/// Describes one launch by its threads. Declaring a buffer is optional, and makes its check stricter or
/// looser. Counts are in elements. The setters check nothing and throw no Error; `tune` does.
class Problem {
 public:
  explicit Problem(std::vector<std::int64_t> threads) { request_.threads = std::move(threads); }

  /// Declares a buffer that is only written. It is filled with a marker before each check, and compared.
  template <class T>
  Problem& output(T* data, std::size_t count) {
    return add(detail::Use::output, data, count);
  }
  /// Declares a buffer that is read and written. It is restored before each check, and compared.
  template <class T>
  Problem& inout(T* data, std::size_t count) {
    return add(detail::Use::inout, data, count);
  }
  /// Declares a buffer that is written, but whose final contents do not matter.
  template <class T>
  Problem& scratch(T* data, std::size_t count) {
    return add(detail::Use::scratch, data, count);
  }
  /// Declares a read-only buffer. It catches a config that writes to it or reads past it.
  template <class T>
  Problem& input(const T* data, std::size_t count) {
    return add(detail::Use::input, data, count);
  }

  /// Sets the block that is known to give the right output. The default is 256, 16x16 or 8x8x4.
  Problem& baseline(Dims block) {
    request_.baseline = block;
    return *this;
  }
  /// Sets the bytes of dynamic shared memory, as a spec expression such as "block_x * 4".
  Problem& shared_bytes(std::string expression) {
    request_.shared_bytes = std::move(expression);
    return *this;
  }
  /// Sets the tolerance for floating-point buffers, in place of the default that scales with the type.
  Problem& tolerance(double rtol, double atol) {
    request_.tolerance = {rtol, atol};
    return *this;
  }
  /// Sets the most configs to try.
  Problem& budget(std::int64_t configs) {
    request_.budget = configs;
    return *this;
  }
  /// Sets the folder for the result. The default is where autotune::find looks.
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

/// Starts a Problem from the number of threads on each axis. autotune::find later takes these as its sizes.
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

/// Verifies and times configs of `kernel` on the current device, and stores the winner as `name`, for this
/// size alone. Waits for the device first. Throws Error for an invalid name or Problem, a host pointer, a
/// baseline that fails, a profile folder that cannot be written, or a GPU that cannot be used.
///
/// The trials run in another process, on a copy of the memory that the arguments reach. So no buffer changes,
/// and a config that faults or hangs costs the caller nothing. During a stream capture, it throws.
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
