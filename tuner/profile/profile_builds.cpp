#include "profile/profile_builds.hpp"

#include <algorithm>
#include <optional>

#include "profile/profile_json.hpp"

namespace autotune {

Json json_of(const std::string& kernel, const StoredBuilds& stored) {
  Json json{{"kernel", kernel},
            {"gpu", json_of(stored.gpu)},
            {"profile", stored.file},
            {"build_id", build_id(stored.builds.front())}};
  json.update(json_of(stored.builds, fs::absolute(stored.file).parent_path()));
  for (std::size_t i = 1; i < stored.builds.size(); ++i)
    json["earlier"][i - 1]["build_id"] = build_id(stored.builds[i]);
  return json;
}

std::vector<StoredBuilds> stored_builds(const ProfileFolder& folder, const std::string& name,
                                        const std::string& id) {
  std::vector<StoredBuilds> profiles;
  for (StoredProfile& stored : folder.entries(name)) {
    if (!id.empty() && build_id(stored.profile) != id) continue;
    if (profiles.empty() || profiles.back().file != stored.file)
      profiles.push_back({stored.gpu, stored.file});
    profiles.back().builds.push_back(std::move(stored.profile));
  }
  return profiles;
}

const KernelProfile* build_of(const StoredTrials& trials, const Builds& builds) {
  const auto is_undated_there = [&](const SizeResult& result) {
    return result.time.empty() && result.size == trials.report.size;
  };
  const auto found = std::ranges::find_if(builds, [&](const KernelProfile& entry) {
    return trials.build.id.empty() ? std::ranges::any_of(entry.sizes, is_undated_there)
                                   : key_of(entry) == trials.build;
  });
  return found == builds.end() ? nullptr : &*found;
}

void keep_one_build(std::vector<StoredTrials>& trials, const ProfileFolder& folder, const std::string& id) {
  std::vector<StoredTrials> kept;
  std::optional<std::string> kernel;
  std::vector<StoredBuilds> profiles;
  const Builds none;
  for (StoredTrials& next : trials) {
    if (kernel != next.kernel) profiles = stored_builds(folder, kernel.emplace(next.kernel));
    const auto profile = std::ranges::find(profiles, next.gpu, &StoredBuilds::gpu);
    const Builds& builds = profile != profiles.end() ? profile->builds : none;
    const auto wanted = std::ranges::find_if(
        builds, [&](const KernelProfile& entry) { return id.empty() || build_id(entry) == id; });
    const KernelProfile* own = build_of(next, builds);
    const bool is_wanted =
        own != nullptr ? wanted != builds.end() && own == &*wanted : id.empty() || next.build.id == id;
    if (!is_wanted) continue;
    // The trials of one size are neighbours, and those of format 1 come first.
    const bool is_twin = !kept.empty() && kept.back().kernel == next.kernel && kept.back().gpu == next.gpu &&
                         kept.back().report.size == next.report.size;
    if (!is_twin) {
      kept.push_back(std::move(next));
    } else if (own != nullptr) {
      kept.back() = std::move(next);
    }
  }
  trials = std::move(kept);
}

}  // namespace autotune
