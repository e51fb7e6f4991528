// The sections of the HTML page.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "output/html_markup.hpp"
#include "output/html_page.hpp"

namespace autotune::page {

/// One problem size of a kernel. The times come from the profile if it has the size, or else from the trials.
struct Size {
  Values values;
  const SizeResult* result = nullptr;
  const StoredTrials* trials = nullptr;
  KernelConfig best;
  double best_us = 0;
  double baseline_us = 0;

  [[nodiscard]] double speed_up() const { return baseline_us / best_us; }
  /// Returns the product of the size's variables.
  [[nodiscard]] double extent() const;
};

/// Lists the kernel's sizes, smallest first.
std::vector<Size> sizes_of(const Kernel& kernel);

inline double gb_per_s(const SizeReport& report, std::size_t trial) {
  return report.bytes_moved / report.trials[trial].time_us() / 1000;
}

/// Keeps at most `limit` of the items, evenly spread, including the first and the last.
template <class Item>
std::vector<Item> spread(const std::vector<Item>& items, std::size_t limit) {
  if (items.size() <= limit) return items;
  std::vector<Item> kept;
  kept.reserve(limit);
  for (std::size_t i = 0; i < limit; ++i) kept.push_back(items[i * (items.size() - 1) / (limit - 1)]);
  return kept;
}

/// `id` is unique on the page. `copy_gb_per_s` is the GPU's, or 0 if no tuning measured it.
Html kernel_section(const Kernel& kernel, const std::string& id, double copy_gb_per_s);
Html trials_panel(const Size& size, bool is_cooperative);
/// `name_of` gives the label that tells one trial from another.
Html rejections(const std::vector<Trial>& trials, std::string (*name_of)(const Launch&));
Html counters_table(const SizeReport& report);
Html run_section(const Observation& run);
Html imported_section(const ImportedTrials& imported);

/// Shows the code with which a program looks the kernel up.
Html lookup_lines(const std::string& name, const KernelProfile& entry);
/// Shows the code for one launch, with its numbers written out.
Html launch_lines(const Trial& trial, bool is_cooperative = false);

}  // namespace autotune::page
