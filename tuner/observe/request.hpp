// What `autotune run` asks of the library that it injects. They meet in a folder: the request goes in, and
// each process of the program leaves an observation.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "observe/observed.hpp"
#include "support/errors.hpp"

namespace autotune {

/// The variable that names the folder.
inline constexpr const char* run_folder_variable = "AUTOTUNE_RUN";

struct RunRequest {
  std::vector<std::string> library_dirs;  // for CUPTI
  bool tune = false;
  std::string pattern;  // empty: the costliest kernels
  int top = 3;
  Budget budget;
  std::uint64_t seed = 0;
  double timeout_seconds = 10;
  std::string journals;  // the folder that remembers fatal trials
  Observation earlier;   // of the same command, or empty
};

void write_request(const std::filesystem::path& folder, const RunRequest& request);
RunRequest read_request(const std::filesystem::path& folder);

/// Replaces what this process left before.
void leave_observation(const std::filesystem::path& folder, const std::string& process,
                       const Observation& observation);
/// Names the journal that this process is about to use, for `journals_in`.
void leave_journal_name(const std::filesystem::path& folder, const std::string& process,
                        const std::string& name);
std::vector<std::string> journals_in(const std::filesystem::path& folder);

/// What all processes left, added up.
Observation collect_observations(const std::filesystem::path& folder);

}  // namespace autotune
