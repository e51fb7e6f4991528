// The page of `autotune report`, which shows stored profiles, trials and runs. Fill in a Contents and pass it
// to `render`. The page is one file that has no script and loads nothing, so it can be mailed or opened
// offline. Stored text is untrusted, so build every section (html_sections.hpp) with Html, which escapes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/run/observed.hpp"
#include "profile/profile.hpp"
#include "profile/trials_file.hpp"

namespace autotune::page {

/// What is stored for one kernel on one GPU: a profile, trials, or both.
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
