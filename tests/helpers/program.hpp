#pragma once

#include <filesystem>
#include <map>
#include <ostream>
#include <string>
#include <vector>

namespace autotune::test {

struct Ran {
  int status = 0;  // 128 + N after signal N
  std::string out;
  std::string err;
};

inline std::ostream& operator<<(std::ostream& stream, const Ran& ran) {
  return stream << "exit status " << ran.status << "\nstdout:\n" << ran.out << "\nstderr:\n" << ran.err;
}

struct RunIn {
  std::filesystem::path folder;                    // empty: the current one
  std::map<std::string, std::string> environment;  // changes to this process's own
};

/// Runs `command[0]`, found on PATH, to its end.
Ran run_command(const std::vector<std::string>& command, const RunIn& in = {});

/// Runs the `autotune` program to its end.
Ran run_autotune(std::vector<std::string> arguments, const RunIn& in = {});

}  // namespace autotune::test
