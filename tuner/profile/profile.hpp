// A profile as plain values.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/block_freedom.hpp"
#include "core/gpu.hpp"
#include "core/launch_rule.hpp"
#include "core/trial.hpp"

namespace autotune {

/// The compiler name in the fingerprint of a kernel that autotune::tune measured.
inline constexpr const char* in_process_compiler = "in process";

/// The same for a kernel that was tuned from a capture.
inline constexpr const char* captured_compiler = "captured";

/// What a kernel was built and checked with. It holds no absolute path.
struct BuildFingerprint {
  std::string compiler;
  std::string architecture;
  std::vector<std::string> flags;
  std::map<std::string, std::string> files;  // from a name to a hash of the contents
  std::string spec;                          // a hash of the kernel's name, arguments and checks

  bool operator==(const BuildFingerprint&) const = default;
};

struct Winner {
  KernelConfig config;
  int blocks_per_sm = 0;
  std::int64_t max_shared_bytes = 0;  // the most dynamic shared memory that it may ask for, at any size
  Timing timing;
  bool valid_at_other_sizes = false;  // Other sizes could be checked, so it serves them too.
  /// The most dynamic shared memory that its function can be launched with before any opt-in.
  std::int64_t default_shared_bytes = 0;
  /// Its speed-up over the baseline with the cache in the other state. It is 0 if that was not measured.
  double other_cache_speedup = 0;
  /// The untuned sizes at which it was slower than the baseline. A lookup does not give it there.
  std::vector<Values> slow_sizes;
  /// The most blocks' worth of work that one block of its capped grid was checked with. Beyond that, a lookup
  /// adds blocks.
  std::int64_t max_steps = 0;
  /// The largest value that was checked of each axis that gives a thread more work. Beyond that, a lookup
  /// gives the baseline.
  Values max_size;
};

struct SizeResult {
  Values size;
  std::string driver;
  std::string timer;
  std::string cache;
  std::uint64_t seed = 0;
  Timing baseline;
  /// Fastest first: the best config, and the best that each narrower kind of launch site can use.
  /// Empty where the baseline stays.
  std::vector<Winner> winners;
  /// When it was measured, in UTC, as "2026-01-31T12:00:00.000000Z". Such texts sort by time. It is empty for
  /// a result of format 1, which therefore counts as older than any other.
  std::string time;
};

/// A config that serves every size.
struct Fallback {
  KernelConfig config;
  int blocks_per_sm = 0;  // 0: not known
};

/// Which kernel an entry is of, and where its sources were. None of this is part of the build, so moving a
/// project makes nothing stale. An entry of format 1 has at most `built_in`.
struct Origin {
  std::string kernel;    // the C++ name, as the spec gives it
  std::string built_in;  // the name of the built-in kernel that this is, or empty
  /// It was tuned only with --arg or --set on top of a spec, so the spec's own results take precedence.
  bool is_experiment = false;
  std::string project;  // a folder: absolute here, and relative to the profile's folder in a file
  std::string source;   // the spec's source, relative to `project`
  /// A hash of the source and of its headers, by their paths from the source's folder.
  std::map<std::string, std::string> files;
};

/// The results of one build of one kernel on one GPU model: all that a lookup needs, without the trials.
/// `tune` returns one, save_kernel_profile stores it, and ProfileFolder reads it back. A profile file calls
/// it an entry.
///
/// The results hold only for the build that was measured. `differences` tells whether they are stale.
struct KernelProfile {
  BuildFingerprint build;
  LaunchRule rule;
  Fallback baseline;
  /// Replaces the baseline in a program that is built with this config's macros, register limit and bounds.
  std::optional<Fallback> tuned_build;
  std::vector<SizeResult> sizes;
  /// Winners of earlier runs that failed in this one. They are not stored: `merge` removes them.
  std::vector<KernelConfig> failed;
  Origin origin;
  std::optional<BlockFreedom> block_freedom;  // It is that of the baseline's function. Format 1 has none.
  /// Its source has AUTOTUNE_BOUNDS, so a program may hold it with tuned launch bounds.
  bool takes_bounds = false;
  /// Another build won at some size, and has yet to be raced at all of them. This is not stored: it makes
  /// `merge` keep the earlier `tuned_build`.
  bool is_build_undecided = false;

  /// The time of its latest size.
  [[nodiscard]] std::string time() const;
  /// Whether it is a built-in kernel that is stored under that kernel's own `name`.
  [[nodiscard]] bool is_built_in(const std::string& name) const;
  /// Whether autotune::tune measured it, inside a program.
  [[nodiscard]] bool is_in_process() const { return build.compiler == in_process_compiler; }
};

/// The builds of one kernel in one profile, latest first.
using Builds = std::vector<KernelProfile>;

/// Tells the builds of a kernel apart, for the files that belong to one.
struct BuildKey {
  std::string id;  // see build_id
  std::string compiler;
  std::string architecture;

  auto operator<=>(const BuildKey&) const = default;
};

/// One build of a kernel in one GPU's profile.
struct StoredProfile {
  GpuModel gpu;
  KernelProfile profile;
  std::string file;
};

/// Whether two configs can come from one build: they have the same macros, register limit and launch bounds.
bool same_build(const LaunchRule& rule, const KernelConfig& a, const KernelConfig& b);

/// Whether one launch site, with its template and kernel arguments written out, can take both configs. They
/// have the same build, and differ in no parameter but the rule's `launch_params`.
bool same_function(const LaunchRule& rule, const KernelConfig& a, const KernelConfig& b);

/// Returns the reasons why results for `stored` do not hold for `current`. There are none if they hold.
std::vector<std::string> differences(const KernelProfile& stored, const KernelProfile& current);

/// Adds the sizes of `fresh` to `entry`, which is of the same build or empty. They replace those that it has.
void merge(KernelProfile& entry, const KernelProfile& fresh);

/// Removes the winners that have one of these configs, at every size.
void remove_winners(KernelProfile& entry, const std::vector<KernelConfig>& failed);

/// The entry of the same build as `wanted`, or the end.
Builds::iterator find_build(Builds& builds, const KernelProfile& wanted);

/// The latest build that is no experiment, or else the latest. `builds` must not be empty.
const KernelProfile& main_build(const Builds& builds);

}  // namespace autotune
