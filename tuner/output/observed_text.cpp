#include "output/observed_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/symbol_names.hpp"
#include "output/table.hpp"
#include "output/terminal.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::size_t max_rows = 20;
constexpr std::size_t name_width = 64;

std::string name_of(const ObservedKernel& kernel) { return short_kernel_name(kernel.name, name_width); }

std::string percent(double fraction) { return format_percent(fraction, 1); }

std::string counted(std::int64_t count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

Row row_of(const Observation& observation, const ObservedKernel& kernel) {
  const ObservedShape& seen = kernel.shapes.front();
  return {percent(observation.share(kernel.total_us)),
          format_time(kernel.total_us),
          std::to_string(kernel.launches),
          to_string(seen.shape.grid) + (kernel.shapes.size() > 1 ? "*" : ""),
          to_string(seen.shape.block),
          std::to_string(kernel.registers),
          std::to_string(kernel.static_shared_bytes + seen.shape.shared_bytes),
          fmt::format("{:.0f}%", 100 * seen.occupancy.fraction),
          seen.occupancy.limiter,
          fmt::format("{:.2f}", seen.waves(kernel.gpu)),
          kernel.library.empty() ? name_of(kernel) : fmt::format("{}: {}", kernel.library, name_of(kernel))};
}

std::string format_kernels(const Observation& observation, const GpuModel& gpu) {
  std::vector<Row> rows{{"share", "time", "launches", "grid", "block", "regs", "shared", "occupancy",
                         "limiter", "waves", "kernel"}};
  std::vector<Row> library_rows{rows.front()};
  std::int64_t launches = 0;
  std::int64_t untimed = 0;
  std::int64_t kernels = 0;
  double total_us = 0;
  bool has_several_shapes = false;
  for (const ObservedKernel& kernel : observation.kernels) {
    if (!(kernel.gpu == gpu) || kernel.shapes.empty()) continue;
    launches += kernel.launches;
    untimed += kernel.untimed_launches;
    total_us += kernel.total_us;
    if (std::cmp_greater(++kernels, max_rows)) continue;
    (kernel.library.empty() ? rows : library_rows).push_back(row_of(observation, kernel));
    has_several_shapes |= kernel.shapes.size() > 1;
  }
  std::string text = fmt::format("{} on {}: {} of {}, {} in all\n", observation.program, describe(gpu),
                                 counted(launches, "launch", "launches"),
                                 counted(kernels, "kernel", "kernels"), format_time(total_us));
  if (rows.size() > 1) text += format_table("rrrrrrrrlrl", rows);
  if (library_rows.size() > 1)
    text += "In libraries, which choose their own launches\n" + format_table("rrrrrrrrlrl", library_rows);
  if (untimed > 0)
    text += fmt::format("  {} launches were timed; the rest count at the mean of their shape\n",
                        launches - untimed);
  if (has_several_shapes) text += "  * the costliest of several shapes\n";
  if (std::cmp_greater(kernels, max_rows))
    text +=
        fmt::format("  and {} more; --output has them all\n", kernels - static_cast<std::int64_t>(max_rows));
  return text;
}

/// A finding about the launch shape is skipped for a kernel too cheap to be in the table. A mistake never is.
std::string format_findings(const Observation& observation) {
  std::string text;
  for (const ObservedKernel& kernel : observation.kernels) {
    for (const Finding& finding : kernel.findings) {
      const bool is_of_shape = finding.kind == "single_block" || finding.kind == "small_grid" ||
                               finding.kind == "partial_warp" || finding.kind == "last_wave";
      const bool is_listed = std::cmp_less(&kernel - observation.kernels.data(), max_rows);
      if (!is_of_shape || is_listed) text += fmt::format("  {}: {}\n", name_of(kernel), finding.text);
    }
  }
  return text.empty() ? text : fmt::format("\nTo fix\n{}", text);
}

std::string format_result(const Observation& observation, const ObservedKernel& kernel,
                          const Retuning& tuning) {
  std::string text = format_advice(name_of(kernel), tuning);
  if (!tuning.best) return text;
  if (!kernel.library.empty())
    text += fmt::format("    Needs: a change to {}, which makes this launch.\n", kernel.library);
  const ObservedShape* seen = kernel.find(shape_of(tuning.baseline().launch));
  const double share = observation.share(seen != nullptr ? seen->total_us : 0);
  return text + fmt::format("    These launches are {} of GPU time, so that saves about {}.\n",
                            percent(share), percent(share * (1 - 1 / tuning.speedup())));
}

}  // namespace

std::string format_advice(const std::string& name, const Retuning& tuning) {
  const std::string place = tuning.site.empty() ? name : fmt::format("{}, at {}", name, tuning.site);
  const std::string own = to_string(shape_of(tuning.baseline().launch));
  if (tuning.verdict == Retuning::Verdict::kept)
    return fmt::format("  {}: keep {}; {}\n", place, own, tuning.reason);
  if (!tuning.best) return fmt::format("  {}: {}: {}\n", place, to_string(tuning.verdict), tuning.reason);
  const Trial& best = tuning.trials[*tuning.best];
  const LaunchBounds& bounds = best.launch.config.bounds;
  std::string text = fmt::format(
      "  {}: use {} in place of {}, {:.2f}x faster ({} against {})\n    Type: {}.\n", place,
      to_string(shape_of(best.launch)) + (bounds.are_set() ? " with " + as_attribute(bounds) : ""), own,
      tuning.speedup(), format_time(best.time_us()), format_time(tuning.baseline().time_us()), tuning.reason);
  text +=
      fmt::format("    It is {}.\n", tuning.evidence.empty() ? "tested on one input only" : tuning.evidence);
  for (const std::string& need : tuning.needs) text += fmt::format("    Needs: {}.\n", need);
  if (tuning.applied_speedup > 0)
    text += fmt::format("    With no edit, `autotune run --apply` gives {:.2f}x.\n", tuning.applied_speedup);
  return text;
}

std::string format_applied(const std::vector<AppliedKernel>& kernels) {
  std::vector<Row> rows{{"before", "after", "speed-up", "launches", "applied", "in graphs", "kernel"}};
  const auto add = [&](const AppliedKernel& compared, const std::string& name) {
    const auto& [kernel, before_us] = compared;
    rows.push_back(
        {before_us ? format_time(*before_us) : "-", format_time(kernel->total_us),
         before_us && kernel->total_us > 0 ? fmt::format("{:.2f}x", *before_us / kernel->total_us) : "-",
         std::to_string(kernel->launches), std::to_string(kernel->applied_launches),
         std::to_string(kernel->graph_launches), name});
  };
  ObservedKernel sum;
  AppliedKernel all{&sum};
  double before_us = 0;
  for (const AppliedKernel& compared : kernels) {
    const ObservedKernel& kernel = *compared.kernel;
    if (rows.size() <= max_rows || kernel.applied_launches > 0) add(compared, name_of(kernel));
    sum.total_us += kernel.total_us;
    sum.launches += kernel.launches;
    sum.applied_launches += kernel.applied_launches;
    sum.graph_launches += kernel.graph_launches;
    before_us += compared.before_us.value_or(kernel.total_us);
  }
  if (std::ranges::any_of(kernels,
                          [](const AppliedKernel& compared) { return compared.before_us.has_value(); }))
    all.before_us = before_us;
  add(all, "in all");
  std::string text = format_table("rrrrrrl", rows);
  if (!all.before_us)
    text += "  No run of this command is stored. For the times before, run it once without --apply.\n";
  if (sum.applied_launches == 0)
    text += "  No launch had a proved winner for its code and its size. `autotune run --tune` finds those.\n";
  return text;
}

std::string short_kernel_name(std::string_view name, std::size_t longest) {
  std::string text = DemangledFunction(std::string(name)).name;
  if (text.size() <= longest) return text;
  // Namespaces are dropped first. Template arguments are worth more, as a functor tells instances apart.
  std::string bare;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.compare(i, 2, "::") != 0) {
      bare += text[i];
      continue;
    }
    while (!bare.empty() && is_identifier_char(bare.back())) bare.pop_back();
    ++i;
  }
  return bare.size() <= longest ? bare : fmt::format("{}...", bare.substr(0, longest - 3));
}

std::string format_observation(const Observation& observation) {
  std::string text;
  std::vector<GpuModel> gpus;
  std::string advice;
  for (const ObservedKernel& kernel : observation.kernels) {
    if (std::ranges::count(gpus, kernel.gpu) == 0)
      text += format_kernels(observation, gpus.emplace_back(kernel.gpu));
    if (kernel.tuning) advice += format_result(observation, kernel, *kernel.tuning);
  }
  text += format_findings(observation);
  if (!advice.empty()) text += fmt::format("\nTuning\n{}", advice);
  return text;
}

}  // namespace autotune
