#include <algorithm>
#include <set>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "output/comparison.hpp"
#include "output/terminal.hpp"
#include "profile/profile_builds.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// A lookup skips damaged profiles. Here that could hide a regression, so damage is an error.
std::vector<Profile> read_folder(const std::string& path) {
  const ProfileFolder folder(path, [](const std::string& damage) {
    throw BadInput("{}, so the comparison would have a gap; mend it, or name two files", damage);
  });
  std::vector<Profile> profiles;
  for (const std::string& name : folder.names()) {
    for (StoredBuilds& stored : stored_builds(folder, name)) {
      const auto known = std::ranges::find(profiles, stored.gpu, &Profile::gpu);
      Profile& profile = known == profiles.end() ? profiles.emplace_back(Profile{stored.gpu}) : *known;
      profile.kernels.try_emplace(name, std::move(stored.builds));
    }
  }
  if (profiles.empty())
    throw BadInput("{} holds no profile; name a profile, or the folder that it is in", path);
  return profiles;
}

std::vector<Profile> read_side(const std::string& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return read_folder(path);
  return {read_profile(read_json(path, max_profile_bytes), path)};
}

/// Keeps `wanted` and its variants.
void narrow(std::vector<ComparedKernel>& kernels, const std::string& wanted) {
  std::set<std::string> names;
  for (const ComparedKernel& kernel : kernels) names.insert(kernel.name);
  std::erase_if(kernels, [&](const ComparedKernel& kernel) {
    return kernel.name != wanted && !kernel.name.starts_with(wanted + '.');
  });
  if (kernels.empty())
    throw BadInput("neither side has a kernel '{}'; {}", wanted,
                   suggest(wanted, {names.begin(), names.end()}));
}

}  // namespace

int compare(const Options& options) {
  if (options.files.size() != 2)
    throw BadInput("compare takes two profiles or folders: the earlier, then the later");
  const std::vector<Profile> a = read_side(options.files.front());
  const std::vector<Profile> b = read_side(options.files.back());
  std::vector<ComparedKernel> kernels = compare_profiles(a, b);
  if (!options.kernel.empty()) narrow(kernels, options.kernel);

  if (options.json) {
    print_json(comparison_json(kernels));
  } else {
    print(format_comparison(kernels));
  }
  if (a.size() == 1 && b.size() == 1 && !(a.front().gpu == b.front().gpu))
    warn(fmt::format("these are two GPUs: A is {}, and B is {}", describe(a.front().gpu),
                     describe(b.front().gpu)));

  if (count_of(kernels, Change::slower) > 0) return Refusal::exit_status;
  // A check that compared nothing must not pass.
  if (count_of(kernels, Change::same) + count_of(kernels, Change::faster) == 0) {
    throw BadInput(
        "no time in B can be compared with one in A; tune the same kernels and sizes on both sides, with the "
        "same --timer and --cache");
  }
  return 0;
}

}  // namespace autotune::cli
