// Every trial of the latest tuning of each kernel, build, GPU and size, and the spaces imported from other
// tuners. They lie under `trials/` of a profile folder, where no lookup reads them. docs/formats.md has the
// format.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "profile/profile.hpp"
#include "profile/recorded_space.hpp"
#include "profile/size_report.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {

inline constexpr int trials_format_version = 2;

/// The trials of one kernel at one size, as autotune measured them.
struct StoredTrials {
  std::string kernel;
  GpuModel gpu;
  std::string driver;
  std::string timer;
  std::string cache;
  SizeReport report;
  BuildKey build;  // empty in a file of format 1
};

/// Another tuner's times. autotune has neither measured them nor checked the outputs.
struct ImportedTrials {
  /// The name of the file that they came from, without its folder. Where a different import of the kernel and
  /// device had that name already, it ends in "@SIZE" or "#NUMBER".
  std::string source;
  RecordedSpace space;
};

/// Takes the lock for replacing or removing a file of trials, and makes their folder. Throws BadInput.
[[nodiscard]] FileLock lock_trials(const std::filesystem::path& profiles);

/// Replaces the file for this kernel, build, GPU and size in the profile folder `profiles`, and returns it.
/// Throws BadInput if it cannot be written, or if a later autotune wrote the one that is there.
std::filesystem::path save_trials(const std::filesystem::path& profiles, const StoredTrials& trials);
/// The same under a lock from `lock_trials`, which is far quicker for thousands of files.
std::filesystem::path save_trials(const std::filesystem::path& profiles, const StoredTrials& trials,
                                  const FileLock& lock);

struct SavedImport {
  std::filesystem::path file;
  std::string source;  // what it is stored as
};

/// Stores an import, in one file for each kernel, device and source. It replaces an earlier import only if it
/// has all of that one's records. Otherwise it gets a new source name. Throws BadInput.
SavedImport save_import(const std::filesystem::path& profiles, ImportedTrials trials);
inline std::filesystem::path save_trials(const std::filesystem::path& profiles,
                                         const ImportedTrials& trials) {
  return save_import(profiles, trials).file;
}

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
