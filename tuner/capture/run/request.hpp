// What `autotune run` asks of the library that it injects. They meet in a folder: the request goes in, and
// each process of the program leaves an observation.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "capture/run/observed.hpp"
#include "support/errors.hpp"

namespace autotune {

/// The variable that names the folder.
inline constexpr const char* run_folder_variable = "AUTOTUNE_RUN";

struct RunRequest {
  std::vector<std::string> library_dirs;  // for CUPTI
  std::string capture_folder;  // Each process makes a folder in it. If it is empty, nothing is captured.
  std::string pattern;         // If it is empty, the costliest kernels are captured.
  int top = 0;
  bool includes_frameworks = false;  // PyTorch's and CuPy's own kernels count among those.
  double patience_seconds = 0;       // The program is held at most this long for a kernel to end.
  std::string winners_from{};        // If it is not empty, the winners in this profile folder are applied.
  std::string program{};             // Its own winners are loaded first.
  bool measures = true;
  Observation earlier;  // It is the last run of the same command, or empty.
};

void write_request(const std::filesystem::path& folder, const RunRequest& request);
RunRequest read_request(const std::filesystem::path& folder);

/// Replaces what this process left before.
void leave_observation(const std::filesystem::path& folder, const std::string& process,
                       const Observation& observation);
/// What all processes left, added up.
Observation collect_observations(const std::filesystem::path& folder);

}  // namespace autotune
