// All that is stored, as one HTML page that has no script and loads nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "observe/observed.hpp"
#include "profile/profile.hpp"
#include "profile/trials_file.hpp"

namespace autotune::page {

/// What is stored of one kernel on one GPU: a profile's entry, trials, or both.
struct Kernel {
  std::string name;
  GpuModel gpu;
  std::optional<KernelProfile> profile;
  std::vector<StoredTrials> trials;
  std::vector<std::string> earlier_builds;  // the ids of those that are kept and not shown, latest first
};

struct Contents {
  std::vector<Kernel> kernels;
  std::vector<Observation> runs;
  std::vector<ImportedTrials> imported;
  std::vector<std::string> notes;  // for the top of the page

  [[nodiscard]] bool empty() const { return kernels.empty() && runs.empty() && imported.empty(); }
};

std::string render(const Contents& contents);

}  // namespace autotune::page
