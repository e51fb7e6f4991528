// A profile as plain values.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/gpu.hpp"
#include "model/launch_rule.hpp"
#include "model/trial.hpp"

namespace autotune {

/// What a kernel was built and checked with. It holds no absolute path.
struct Build {
  std::string compiler;
  std::string architecture;
  std::vector<std::string> flags;
  std::map<std::string, std::string> files;  // from a name to a hash of the contents
  std::string spec;                          // a hash of the kernel's name, arguments and checks

  bool operator==(const Build&) const = default;
};

struct Winner {
  Setting setting;
  int blocks_per_sm = 0;
  std::int64_t max_shared_bytes = 0;  // the most dynamic shared memory that it may ask for, at any size
  Timing timing;
  bool portable = false;  // it passed the probes
  /// The most dynamic shared memory that its function can be launched with before any opt-in.
  std::int64_t default_shared_bytes = 0;
  /// Its speed-up over the baseline with the cache in the other state. It is 0 if that was not measured.
  double other_cache_speedup = 0;
  /// The untuned sizes at which it was slower than the baseline. A lookup does not give it there.
  std::vector<Values> slow_sizes;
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
};

/// A setting that serves every size.
struct Fallback {
  Setting setting;
  int blocks_per_sm = 0;  // 0: not known
};

struct Entry {
  Build build;
  LaunchRule rule;
  Fallback baseline;
  /// Takes the baseline's place in a program built with this setting's macros and register limit.
  std::optional<Fallback> tuned_build;
  std::vector<SizeResult> sizes;
  /// Not stored: winners of earlier runs that this one saw fail. Merging confines them to their own sizes.
  std::vector<Setting> failed;
};

/// One kernel's entry in one GPU's profile.
struct StoredEntry {
  GpuModel gpu;
  Entry entry;
  std::string file;
};

/// Whether two settings can come from one build: the same macros and register limit.
bool same_build(const LaunchRule& rule, const Setting& a, const Setting& b);

/// Whether one launch site, with its template and kernel arguments written out, can take both settings. They
/// have the same build, and differ in no parameter but the rule's `launch_params`.
bool same_function(const LaunchRule& rule, const Setting& a, const Setting& b);

/// Why results for `stored` do not hold for `current`. Empty if they do.
std::vector<std::string> differences(const Entry& stored, const Entry& current);

/// Adds the sizes of `fresh` to `entry`, or replaces `entry` if its results no longer hold.
void merge(Entry& entry, const Entry& fresh);

}  // namespace autotune
