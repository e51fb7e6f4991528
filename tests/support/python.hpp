#pragma once

#include <string>

#include "support/program.hpp"

namespace autotune::test {

/// A Python that can import `module`, or nothing. The one on PATH may not see the distribution's packages.
inline std::string python_with(const std::string& module) {
  for (const char* python : {"python3", "/usr/bin/python3"}) {
    if (run_command({python, "-c", "import " + module}).status == 0) return python;
  }
  return {};
}

}  // namespace autotune::test
