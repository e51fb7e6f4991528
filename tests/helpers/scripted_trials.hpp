// Tunings whose times come from a formula, for the tests of what is stored and shown.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>

#include "capture/run/observed.hpp"
#include "core/architectures.hpp"
#include "core/occupancy.hpp"
#include "profile/profile.hpp"
#include "profile/trials_file.hpp"

namespace autotune::test {

inline Trial scripted_trial(std::int64_t n, Dims block, std::int64_t items) {
  const auto threads = static_cast<std::int64_t>(block.volume());
  Trial trial;
  trial.launch = {{.block = block, .params = {{"ITEMS", items}}},
                  {static_cast<unsigned>(n / threads / items + 1)},
                  threads * 4};
  trial.resources = {.registers = 24 + 6 * static_cast<int>(items % 8), .static_shared_bytes = 128};
  trial.occupancy = occupancy_of(describe_gpu("h100"), trial.resources, block, trial.launch.shared_bytes);
  if (trial.occupancy.blocks_per_sm == 0) {
    trial.take({Status::unlaunchable, std::exchange(trial.occupancy.obstacle, {}), {}});
  } else if (threads == 96) {
    trial.take({Status::wrong, fmt::format("y[{}] is 0, and the baseline's is 1", items), {}});
  } else {
    const double cost =
        1 + 12.0 / block.x + 0.2 / trial.occupancy.fraction + 1.0 / static_cast<double>(items);
    const double time_us = 1.2 + cost * static_cast<double>(n) / 3e5;
    trial.take({Status::ok, {}, {time_us * 0.997, time_us, time_us * 1.004}});
  }
  return trial;
}

/// 32 block sizes or 21 block shapes, each with ITEMS from 1 to `most_items`.
inline StoredTrials scripted_trials(const std::string& kernel, std::int64_t n, int rank = 1,
                                    int most_items = 4) {
  StoredTrials stored{kernel, describe_gpu("h100").model, "580.65", "graph", "warm", {{{"n", n}}}};
  SizeReport& report = stored.report;
  const auto add = [&](Dims block) {
    if (block == usual_block(rank)) report.baseline = report.trials.size();
    if (block.x == max_threads_per_block) report.suggested = report.trials.size();
    for (int items = 1; items <= most_items; ++items)
      report.trials.push_back(scripted_trial(n, block, items));
  };
  for (unsigned x = 32; rank == 1 && x <= 1024; x += 32) add({x});
  for (unsigned x = 8; rank == 2 && x <= 256; x *= 2) {
    for (unsigned y = 4; x * y <= 1024; y *= 2) add({x, y});
  }
  report.finalists.resize(report.trials.size());
  std::iota(report.finalists.begin(), report.finalists.end(), 0);
  std::ranges::stable_sort(report.finalists, {}, [&](std::size_t i) { return report.trials[i].time_us(); });
  report.finalists.resize(4);
  report.finalists.push_back(report.baseline);
  report.best = report.finalists.front();
  report.bytes_moved = 12.0 * static_cast<double>(n);
  report.copy_gb_per_s = n >= 1 << 24 ? 3000 : 0;
  report.best_counters =
      Counters{0.81, 2500, 0.75, 3100, 0.6, 0.2, {{"long_scoreboard", 0.7}, {"wait", 0.1}}};
  report.baseline_counters = Counters{.achieved_occupancy = 0.7, .stalls = {{"barrier", 0.3}}};
  return stored;
}

/// What the profile would hold of those trials.
inline KernelProfile entry_of(const StoredTrials& stored) {
  const Trial& baseline = stored.report.trials[stored.report.baseline];
  const Trial& best = stored.report.trials[stored.report.best];
  const Winner winner{best.launch.config, best.occupancy.blocks_per_sm, 4096, *best.timing, true};
  return {
      .build = {"nvrtc 13.0", "sm_90"},
      .rule = {.axes = {"n"}, .params = {"ITEMS"}, .extent = {"n"}},
      .baseline = {baseline.launch.config, baseline.occupancy.blocks_per_sm},
      .sizes = {
          {stored.report.size, stored.driver, stored.timer, stored.cache, 0, *baseline.timing, {winner}}}};
}

/// A parameter of integers, and one of a string and a fraction. One config in ten failed to compile.
inline ImportedTrials scripted_import(const std::string& kernel, std::int64_t tiles = 50) {
  ImportedTrials imported{"cache.json", {kernel, "A100-PCIE-40GB"}};
  imported.space.parameters = {{"mode", {{0, R"("fast")"}, {1, "0.5"}}}, {"tile", {}}};
  for (std::int64_t tile = 1; tile <= tiles; ++tile) {
    imported.space.parameters[1].values[tile] = std::to_string(tile);
    for (const std::int64_t mode : {0, 1}) {
      const auto time_us = static_cast<double>(500 + tile * tile + 40 * mode);
      imported.space.records[{mode, tile}] =
          tile % 10 == 0 ? Record{Status::compile_error} : Record{Status::ok, time_us};
    }
  }
  return imported;
}

/// A program with one kernel, for which `autotune run --tune` found a faster shape.
inline Observation scripted_run(const std::string& kernel) {
  Retuning tuning{Retuning::Verdict::faster, "the grid covers the same threads"};
  for (const unsigned block : {32, 96, 128, 256, 512})
    tuning.trials.push_back(scripted_trial(1 << 22, {block}, 1));
  for (Trial& trial : tuning.trials) trial.launch.config.params.clear();
  tuning.best = 4;
  const Trial& own = tuning.baseline();
  return {.program = "./app",
          .processes = 1,
          .kernels = {{.symbol = "_Z1k",
                       .name = kernel,
                       .gpu = describe_gpu("h100").model,
                       .registers = 30,
                       .launches = 100,
                       .total_us = 100 * own.time_us(),
                       .shapes = {{shape_of(own.launch), 100, 100 * own.time_us(), own.occupancy}},
                       .findings = {{"small_block", "a block of 32 threads fills half of an SM"}},
                       .tuning = tuning}}};
}

}  // namespace autotune::test
