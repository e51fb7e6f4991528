// Profiles that are fresh for a spec, with made-up times.
#pragma once

#include "cli/cli.hpp"
#include "jobs/source_kernel.hpp"
#include "lookup/programs.hpp"
#include "spec/spec_file.hpp"

namespace autotune::test {

/// What tuning the first variant of `spec` would store, less the measurements.
inline KernelProfile entry_of(const fs::path& spec, const GpuModel& gpu) {
  Compilers compilers(Installation::of(program_path()), 1);
  SourceKernel kernel(parse_spec(read_json(spec, max_spec_bytes), spec.parent_path(), spec).front(),
                      compilers);
  KernelProfile entry = kernel.untuned_profile(kernel.resolve_launch(), gpu);
  entry.baseline.blocks_per_sm = 8;
  return entry;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, mentions(std::string(from)));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

class Stored : public Cli {
 protected:
  /// Saves `best` as the winner of `k` at a million elements on an H200, and returns the profile.
  fs::path store(const fs::path& spec = "k.json",
                 const Winner& best = winner({128})) const {  // NOLINT(modernize-use-nodiscard)
    KernelProfile entry = entry_of(folder() / spec, h200);
    entry.sizes = {at(1000000, best)};
    return save_kernel_profile(profiles(), h200, "k", entry, warn_on_stderr);
  }
};

}  // namespace autotune::test
