// Picks one of a kernel's builds, and the trials behind it, for the commands that show one.
#pragma once

#include <string>
#include <vector>

#include "profile/profile_folder.hpp"
#include "profile/trials_file.hpp"

namespace autotune {

/// One kernel's builds in one profile.
struct StoredBuilds {
  GpuModel gpu;
  std::string file;
  Builds builds;  // never empty
};

/// As `show --json` and `merge --json` list it.
Json json_of(const std::string& kernel, const StoredBuilds& stored);

/// The builds of the kernel in each profile of the folder. With an `id`, only the builds that have it.
std::vector<StoredBuilds> stored_builds(const ProfileFolder& folder, const std::string& name,
                                        const std::string& id = {});

/// The build that the trials were measured for, or null if it is not among `builds`. Trials of format 1 name
/// none, and belong to the build that has a result of format 1 at their size.
const KernelProfile* build_of(const StoredTrials& trials, const Builds& builds);

/// Keeps, for each kernel and GPU, the trials of the build `id`, or with no id those of the latest build.
/// Trials of a build that the profile lacks stay too, at the sizes that have no others. `trials` is as
/// load_trials gives it.
void keep_one_build(std::vector<StoredTrials>& trials, const ProfileFolder& folder, const std::string& id);

}  // namespace autotune
