// The kinds of failure. The command line turns each into an exit status.
#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <functional>
#include <string>
#include <utility>

#include <autotune/error.hpp>

namespace autotune {

template <int ExitStatus>
struct Failure : Error {
  static constexpr int exit_status = ExitStatus;

  template <class... Args>
  explicit Failure(fmt::format_string<Args...> format, Args&&... args)
      : Error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The input was valid, but the work cannot be done, as when the baseline faults.
using Refusal = Failure<1>;
/// A flag, a spec, a source file or a folder is wrong.
using BadInput = Failure<2>;
/// There is no usable GPU or toolkit.
using Unavailable = Failure<3>;

/// Any other exception counts as bad input.
inline int exit_status_of(const std::exception& error) {
  if (dynamic_cast<const Refusal*>(&error) != nullptr) return Refusal::exit_status;
  return dynamic_cast<const Unavailable*>(&error) != nullptr ? Unavailable::exit_status
                                                             : BadInput::exit_status;
}

/// Receives a message about a problem that does not stop the work.
using Warn = std::function<void(const std::string&)>;

inline void warn_on_stderr(const std::string& text) {
  (void)std::fprintf(stderr, "autotune: warning: %s\n", text.c_str());
}

}  // namespace autotune
