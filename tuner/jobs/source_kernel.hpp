#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compile/compilers.hpp"
#include "compile/source_provider.hpp"
#include "profile/profile_folder.hpp"
#include "support/errors.hpp"
#include "support/folders.hpp"

namespace autotune {

/// Joins a spec to its CUDA source, for every command that starts from a spec file. It reads the source at
/// once, but compiles only what a call needs, because some commands need no compile or have no GPU.
///
///     SourceKernel kernel(spec, compilers);
///     const auto fresh = kernel.stored(kernel.resolve(gpu), own, installed).fresh;
///
/// `compilers` must outlive it, and it must outlive any Job that uses its provider.
class SourceKernel {
 public:
  SourceKernel(Spec spec, Compilers& compilers);
  SourceKernel(const SourceKernel&) = delete;
  SourceKernel& operator=(const SourceKernel&) = delete;

  /// The spec as it was written, which may lack what only the compiled kernel shows.
  [[nodiscard]] const Spec& spec() const { return spec_; }
  [[nodiscard]] const SourceUnit& unit() const { return unit_; }
  /// Throws BadInput if the build has no code for this GPU.
  SourceProvider& provider(const Gpu& gpu);

  /// Starts the compiles that tuning will need, as far as they are known: all those of a small space.
  void prefetch(const Gpu& gpu, const Values& size, const Budget& budget);

  /// Compiles the baseline, checks the spec against it, and returns the spec with what the code adds. Throws
  /// BadInput.
  [[nodiscard]] Spec resolve(const Gpu& gpu);
  /// Resolves only what a lookup needs, with a baseline that can launch on each architecture of the build.
  /// If the flags name none, that is `gpu`'s, or else any. It compiles only if the source may set limits.
  [[nodiscard]] Spec resolve_launch(const std::optional<Gpu>& gpu = std::nullopt);

  /// `usual` if the build has code for it, and otherwise the newest described GPU that it has code for.
  [[nodiscard]] Gpu gpu_with_code(const Gpu& usual) const;

  /// The other files that the kernel is linked with for this GPU. If it may have any, this compiles the
  /// baseline.
  [[nodiscard]] LinkedSources linked_sources(const GpuModel& gpu) const;

  /// The files besides its own sources that its build depends on, as far as they are known by now.
  [[nodiscard]] std::vector<std::string> build_files() const;

  /// Returns the profile that tuning would store, without the measurements.
  [[nodiscard]] KernelProfile untuned_profile(const Spec& resolved, const GpuModel& gpu) const;

  struct Stale {
    StoredProfile stored;
    std::vector<std::string> reasons;
  };
  struct Stored {
    std::vector<StoredProfile> fresh;  // one for each GPU
    std::vector<Stale> stale;
    /// The fresh profiles, and an empty one for each stale GPU, so that it does not use a similar GPU's
    /// winners.
    std::vector<StoredProfile> for_lookups;
  };
  /// Sorts the kernel's stored profiles into fresh and stale. The user's folder comes before the installed
  /// one.
  [[nodiscard]] Stored stored(const Spec& resolved, const ProfileFolder& own,
                              const ProfileFolder& installed) const;

  /// Throws BadInput if a program must not launch the baseline before tuning has checked it: if it is a
  /// guess, or a default that the kernel's code rules out.
  void require_trusted_baseline(const Stored& stored, const Gpu& gpu);

  /// Returns the tuned macros that change which block the kernel is tied to, unless a "where" says how.
  [[nodiscard]] std::set<std::string> block_macros(const Gpu& gpu);

 private:
  const KernelInfo& baseline_function(const Gpu& gpu);
  /// One GPU for each virtual architecture whose launch bounds the baseline must obey.
  [[nodiscard]] std::vector<Gpu> gpus_for_limits(const std::optional<Gpu>& gpu) const;

  const Spec spec_;
  Compilers& compilers_;
  SourceUnit unit_;
  std::map<int, SourceProvider> providers_;      // by compute capability
  mutable std::map<int, LinkedSources> linked_;  // likewise
};

}  // namespace autotune
