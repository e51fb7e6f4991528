#pragma once

#include <stdexcept>

namespace autotune {

/// The base of every exception that autotune throws. The message names the cause and the fix.
///
///     try { autotune::find("scale"); } catch (const autotune::Error& error) { std::puts(error.what()); }
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace autotune
