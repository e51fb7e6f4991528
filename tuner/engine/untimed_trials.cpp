#include "engine/untimed_trials.hpp"

#include <algorithm>
#include <set>

#include "engine/config_space.hpp"
#include "engine/size_evaluator.hpp"

namespace autotune {
namespace {

std::vector<Trial> trials_of(Lab& lab, const std::vector<Setting>& settings, const Values& size) {
  for (const Setting& setting : settings) lab.program.prefetch(setting);
  std::vector<Trial> trials;
  for (Lab::Candidate& candidate : lab.candidates(settings, size))
    trials.push_back(std::move(candidate.trial));
  return trials;
}

std::vector<Setting> block_settings(const Lab& lab, const Values& size) {
  constexpr std::uint64_t most_tried = 1 << 20;
  Space space = space_of(lab.spec, lab.geometry, lab.gpu, size, nullptr);
  const Point baseline = point_of(lab.spec.baseline);
  for (std::size_t knob = 3; knob < baseline.size(); ++knob) space.knobs[knob].values = {baseline[knob]};
  std::vector<Setting> settings;
  for (std::uint64_t i = 0; i < std::min(space.size(), most_tried); ++i) {
    if (const Point point = space.at(i); space.admits(point)) settings.push_back(setting_of(lab.spec, point));
  }
  std::ranges::stable_sort(settings, {}, [](const Setting& setting) { return setting.block.volume(); });
  return settings;
}

}  // namespace

std::vector<Setting> list_if_small(const Spec& spec, const Space& space, std::size_t most_compiles) {
  constexpr std::uint64_t most_points = 20000;
  if (space.size() > most_points) return {};
  std::vector<Setting> settings;
  std::set<Point> functions;
  for (std::uint64_t i = 0; i < space.size(); ++i) {
    Point point = space.at(i);
    if (!space.admits(point)) continue;
    settings.push_back(setting_of(spec, point));
    for (std::size_t knob = 0; knob < point.size(); ++knob) point[knob] *= space.knobs[knob].compiled ? 1 : 0;
    functions.insert(std::move(point));
    if (functions.size() > most_compiles) return {};
  }
  return settings;
}

std::vector<Trial> survey_blocks(Lab& lab, const Values& size) {
  return trials_of(lab, block_settings(lab, size), size);
}

SizeReport survey(Lab& lab, const Values& size, const Budget& budget) {
  constexpr std::size_t most_compiles = 16;
  const Journal no_journal;
  const Sweep sweep(lab, no_journal, size, Cache::warm, 0);
  sweep.check(UINT64_MAX);

  std::vector<Setting> settings = list_if_small(lab.spec, sweep.space(), most_compiles);
  if (settings.empty()) settings = block_settings(lab, size);
  std::erase(settings, lab.spec.baseline);
  settings.insert(settings.begin(), lab.spec.baseline);
  if (budget.configs > 0)
    settings.resize(std::min(settings.size(), static_cast<std::size_t>(budget.configs)));
  return {.size = size,
          .trials = trials_of(lab, settings, size),
          .block_freedom = lab.kernel().blocks.freedom,
          .block_freedom_reason = lab.kernel().blocks.reason};
}

}  // namespace autotune
