// Reads and writes a folder of profiles, which has one JSON file for each GPU model.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "profile/profile.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/json.hpp"

namespace autotune {

/// A read-only snapshot of a profile folder. The constructor reads the files, and `entries(name)` returns one
/// kernel's results on every GPU. It does not see later writes, such as those of save_kernel_profile. A
/// damaged file or entry gives a warning and is left out.
class ProfileFolder {
 public:
  ProfileFolder(const std::filesystem::path& folder, Warn warn);
  ProfileFolder(const ProfileFolder&) = delete;
  ProfileFolder& operator=(const ProfileFolder&) = delete;

  [[nodiscard]] std::vector<std::string> names() const;
  /// Every build of the kernel, profile by profile, with the latest of each profile first.
  [[nodiscard]] std::vector<StoredProfile> entries(const std::string& name) const;

 private:
  struct File {
    std::string path;
    GpuModel gpu;
    Json document;
  };

  Warn warn_;
  std::deque<File> files_;
  std::multimap<std::string, std::pair<const File*, const Json*>> kernels_;
};

struct Profile {
  GpuModel gpu;
  std::map<std::string, Builds> kernels;
};

/// `origin` names the document's file in messages. Throws BadInput for any damage.
Profile read_profile(const Json& document, const std::string& origin);

/// Takes the lock that every writer holds while it reads, changes and replaces a file of a profile folder.
/// Makes the folder, and throws BadInput if it cannot be written.
[[nodiscard]] FileLock lock_folder(const std::filesystem::path& folder);

/// Throws BadInput unless save_kernel_profile would succeed, so that tuning can say so before it starts.
void require_writable(const std::filesystem::path& folder, const GpuModel& gpu);

/// Adds the sizes of `entry` to its build in the GPU's profile, and returns that file. Other builds stay, and
/// sizes with no time get the present one. Safe against other writers and against a kill. A damaged profile
/// is kept aside, with a warning; a newer one is refused.
std::filesystem::path save_kernel_profile(const std::filesystem::path& folder, const GpuModel& gpu,
                                          const std::string& name, const KernelProfile& entry,
                                          const Warn& warn);

/// By kernel: what to do to its builds. A kernel that is left with none is taken out of the profile.
using Edits = std::map<std::string, std::function<void(Builds&)>>;

/// Like save_kernel_profile, for any change to any number of entries at once.
std::filesystem::path edit_profile(const std::filesystem::path& folder, const GpuModel& gpu,
                                   const Edits& edits, const Warn& warn);

/// The same for a file that was named. Throws BadInput if it holds anything but this GPU's profile.
void edit_profile_file(const std::filesystem::path& file, const GpuModel& gpu, const Edits& edits);

}  // namespace autotune
