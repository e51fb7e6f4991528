#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/block_freedom.hpp"
#include "core/counters.hpp"
#include "core/trial.hpp"

namespace autotune {

/// All that tuning one size found. Each index is into the trials.
struct SizeReport {
  Values size;
  std::vector<Trial> trials;
  std::size_t baseline = 0;
  std::size_t best = 0;              // the baseline, where nothing beat it
  std::optional<std::size_t> plain;  // the winner that a plain `<<< >>>` can launch, if that is not `best`
  std::optional<std::size_t> suggested;  // by cudaOccupancyMaxPotentialBlockSize
  std::vector<std::size_t> finalists;    // fastest first

  std::size_t resumed = 0;  // trials that came from the journal
  double bytes_moved = 0;
  double copy_gb_per_s = 0;  // 0: not measured
  std::string drift;         // why the data was restored before each launch, if it was
  std::string exact_only;    // why the best serves no other size, if it does not

  std::optional<Counters> best_counters;
  std::optional<Counters> baseline_counters;

  std::string other_cache;  // "cold" or "warm": the state that the race was not run in

  std::optional<BlockFreedom> block_freedom;
  std::string block_freedom_reason;
  /// If faster configs were passed over, as no test covers all that a lookup would use them for, this says
  /// why.
  std::string unverifiable;

  std::optional<std::size_t> proved{};  // Of a capture, it is the fastest that `run --apply` may use.
  /// It beat the best, but needs launch bounds that the source does not take.
  std::optional<std::size_t> with_bounds{};
  // If a time budget ran out before a winner was verified, this many seconds should do.
  double needed_budget = 0;

  [[nodiscard]] std::string lack_of_time() const {
    return fmt::format("the budget cannot hold a verified winner; --budget {:.0f}s should", needed_budget);
  }
};

}  // namespace autotune
