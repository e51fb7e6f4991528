#pragma once

#include <string>

#include "helpers/paths.hpp"
#include "helpers/program.hpp"

namespace autotune::test {

/// A Python that can import `module`, or nothing. The one on PATH may not see the distribution's packages.
inline std::string python_with(const std::string& module) {
  const std::string from_setup = (tools_cache() / "peers/bin/python3").string();
  for (const std::string python : {"python3", "/usr/bin/python3", from_setup.c_str()}) {
    const bool is_there = python != from_setup || std::filesystem::exists(from_setup);
    if (is_there && run_command({python, "-c", "import " + module}).status == 0) return python;
  }
  return {};
}

}  // namespace autotune::test
