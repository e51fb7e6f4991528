// A folder of profiles: one JSON file a GPU model.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "model/errors.hpp"
#include "model/profile.hpp"
#include "store/json.hpp"

namespace autotune {

/// The folder as it was when this was made. It never writes. What is damaged gives a warning and is left out.
class ProfileFolder {
 public:
  ProfileFolder(const std::filesystem::path& folder, Warn warn);
  ProfileFolder(const ProfileFolder&) = delete;
  ProfileFolder& operator=(const ProfileFolder&) = delete;

  [[nodiscard]] std::vector<std::string> names() const;
  /// One for each GPU that has the kernel.
  [[nodiscard]] std::vector<StoredEntry> entries(const std::string& name) const;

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

/// Throws BadInput unless save_entry would succeed, so that tuning can say so before it starts.
void require_writable(const std::filesystem::path& folder, const GpuModel& gpu);

/// Merges `entry` into the GPU's profile, and returns that file. Safe against other writers and against a
/// kill. A damaged profile is kept aside, with a warning; a newer one is refused.
std::filesystem::path save_entry(const std::filesystem::path& folder, const GpuModel& gpu,
                                 const std::string& name, const Entry& entry, const Warn& warn);

}  // namespace autotune
