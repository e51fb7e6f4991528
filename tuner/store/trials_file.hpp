// Every trial of the latest tuning of each kernel, GPU and size, and the spaces imported from other tuners.
// They lie under `trials/` of a profile folder, where no lookup reads them. docs/report.md has the format.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "model/errors.hpp"
#include "model/report.hpp"
#include "store/recorded/space.hpp"

namespace autotune {

inline constexpr int trials_format_version = 1;

/// One size of one kernel, as autotune measured it. A trial's `point` is not stored.
struct StoredTrials {
  std::string kernel;
  GpuModel gpu;
  std::string driver;
  std::string timer;
  std::string cache;
  SizeReport report;
};

/// Another tuner's times. autotune has neither measured them nor checked the outputs.
struct ImportedTrials {
  std::string source;  // the name of the file that they came from, without its folder
  RecordedSpace space;
};

/// Replaces the file for this kernel, GPU and size in the profile folder `profiles`, and returns it.
/// Throws BadInput if it cannot be written, or if a later autotune wrote the one that is there.
std::filesystem::path save_trials(const std::filesystem::path& profiles, const StoredTrials& trials);
/// The same, with one file for each kernel, device and source.
std::filesystem::path save_trials(const std::filesystem::path& profiles, const ImportedTrials& trials);

std::vector<std::filesystem::path> list_trials(const std::filesystem::path& profiles);

/// Throws BadInput. Every index in a report that it returns is valid.
std::variant<StoredTrials, ImportedTrials> read_trials(const std::filesystem::path& file);

struct TrialsFolder {
  std::vector<StoredTrials> measured;    // by kernel, GPU and size
  std::vector<ImportedTrials> imported;  // by kernel, device and source
};

/// All the trials of a profile folder, or only those of `kernel`. A damaged file gives a warning.
TrialsFolder load_trials(const std::filesystem::path& profiles, const Warn& warn,
                         const std::string& kernel = {});

}  // namespace autotune
