// Runs programs on described GPUs.
#pragma once

#include <string>
#include <vector>

#include "helpers/paths.hpp"
#include "helpers/program.hpp"
#include "lookup/entries.hpp"
#include "support/text.hpp"

namespace autotune::test {

using Lines = std::vector<std::string>;

/// The environment in which a program sees only `gpus`.
inline RunIn with_gpus(const std::vector<GpuModel>& gpus) {
  std::string text;
  for (const GpuModel& gpu : gpus)
    text +=
        std::to_string(gpu.compute_capability) + ' ' + std::to_string(gpu.sm_count) + ' ' + gpu.name + '|';
  return {{}, {{"LD_LIBRARY_PATH", test_folder() / "fake_driver"}, {"FAKE_GPUS", text}}};
}

inline Lines lines_of(const std::string& text) {
  return trim(text).empty() ? Lines{} : split(trim(text), '\n');
}

inline Ran run_with(Lines command, const Lines& more, const RunIn& in) {
  command.insert(command.end(), more.begin(), more.end());
  return run_command(command, in);
}

/// helper/main.cpp has the modes.
inline Ran run_helper(const std::string& mode, const std::string& name, const Lines& sizes, const RunIn& in) {
  return run_with({test_folder() / "lookup_helper", mode, name}, sizes, in);
}

inline bool is_installed(const std::string& program) {
  return run_command({program, "--version"}).status == 0;
}

}  // namespace autotune::test
