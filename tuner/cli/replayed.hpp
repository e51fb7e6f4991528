// What a replay found, whether in one run or in shards.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "cluster/shard_file.hpp"
#include "core/trial.hpp"

namespace autotune::cli {

/// The trials of a search on a recorded space, and the true optimum to judge them by.
struct Replayed {
  struct Config {
    Json params;
    Status status = Status::ok;
    double time_us = 0;  // if the status is ok

    /// Failures come last. Ties are broken by the parameters, so that the order of the trials does not
    /// matter.
    [[nodiscard]] bool is_faster_than(const Config& other) const;
  };

  std::string kernel;
  std::string device;
  std::size_t configs = 0;          // in the file
  std::vector<std::string> varied;  // the parameters that have more than one value
  std::optional<Config> optimum;    // of the file; empty if all failed
  std::vector<Config> trials;

  /// Returns the fastest trial, or null if all failed.
  [[nodiscard]] const Config* best() const;
};

/// Returns what --json prints.
Json replay_json(const Replayed& replayed);
/// `title` stands in for a kernel with no name.
std::string format_summary(const Replayed& replayed, const std::string& title);
/// Throws Refusal if there is no best.
void require_best(const Replayed& replayed);

/// Does `autotune merge` for the shards of a replay, which must have been through `validate_and_sort_shards`.
int merge_replays(const Options& options, const std::vector<Shard>& shards);

}  // namespace autotune::cli
