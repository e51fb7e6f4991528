#include <fmt/ranges.h>

#include <array>

#include "output/comparison.hpp"
#include "output/table.hpp"
#include "output/terminal.hpp"
#include "profile/profile_json.hpp"

namespace autotune {
namespace {

struct ChangeName {
  Change change;
  std::string_view key;
  std::string_view text;
};

constexpr std::array<ChangeName, 6> change_names{{{Change::slower, "slower", "slower"},
                                                  {Change::faster, "faster", "faster"},
                                                  {Change::same, "same", "within noise"},
                                                  {Change::unlike, "unlike", "not comparable"},
                                                  {Change::only_a, "only_a", "only in A"},
                                                  {Change::only_b, "only_b", "only in B"}}};

const ChangeName& name_of(Change change) { return change_names.at(static_cast<std::size_t>(change)); }

/// Returns B's time over A's, if the two can be compared.
std::optional<double> ratio_of(const ComparedSize& row) {
  if (!row.a || !row.b || row.change == Change::unlike || row.a->timing.time_us <= 0) return std::nullopt;
  return row.b->timing.time_us / row.a->timing.time_us;
}

std::string gpus_of(const ComparedKernel& kernel) {
  if (kernel.gpu_a && kernel.gpu_b && !(*kernel.gpu_a == *kernel.gpu_b))
    return fmt::format("{} in A, and on {} in B", describe(*kernel.gpu_a), describe(*kernel.gpu_b));
  return describe(kernel.gpu_a ? *kernel.gpu_a : kernel.gpu_b.value());
}

Row table_row(const ComparedSize& size) {
  Row row{to_string(size.size)};
  for (const std::optional<ComparedSide>* side : {&size.a, &size.b}) {
    if (*side) {
      row.push_back((*side)->result.winners.empty() ? "the baseline" : to_string((*side)->config));
      row.push_back(format_time((*side)->timing.time_us));
    } else {
      row.insert(row.end(), {"-", "-"});
    }
  }
  const std::optional<double> ratio = ratio_of(size);
  row.push_back(ratio ? fmt::format("{:+.1f}%", 100 * (*ratio - 1)) : "");
  row.push_back(fmt::format("{}{}{}", name_of(size.change).text, size.remarks.empty() ? "" : "; ",
                            fmt::join(size.remarks, "; ")));
  return row;
}

Json side_json(const std::optional<ComparedSide>& side, const std::optional<GpuModel>& gpu) {
  if (!side) return nullptr;
  Json json = json_of(side->config);
  json.update({{"time_us", side->timing.time_us},
               {"noise", side->timing.noise},
               {"is_baseline", side->result.winners.empty()},
               {"baseline_us", side->result.baseline.time_us},
               {"gpu", json_of(gpu.value())},
               {"timer", side->result.timer},
               {"cache", side->result.cache}});
  return json;
}

}  // namespace

std::string format_comparison(const std::vector<ComparedKernel>& kernels) {
  std::string text;
  for (const ComparedKernel& kernel : kernels) {
    std::vector<Row> rows{{"size", "A", "time", "B", "time", "change", ""}};
    rows.reserve(1 + kernel.sizes.size());
    for (const ComparedSize& size : kernel.sizes) rows.push_back(table_row(size));
    text += fmt::format("{} on {}\n{}", kernel.name, gpus_of(kernel), format_table("llrlrrl", rows));
    if (!kernel.differences.empty())
      text += fmt::format("  From A to B, {}.\n", fmt::join(kernel.differences, "; "));
    text += '\n';
  }
  std::vector<std::string> totals;
  for (const ChangeName& name : change_names) {
    const std::size_t count = count_of(kernels, name.change);
    if (count > 0 || name.change == Change::slower) totals.push_back(fmt::format("{} {}", count, name.text));
  }
  return fmt::format("{}B against A: {}.\n", text, fmt::join(totals, ", "));
}

Json comparison_json(const std::vector<ComparedKernel>& kernels) {
  Json::array_t rows;
  for (const ComparedKernel& kernel : kernels) {
    for (const ComparedSize& size : kernel.sizes) {
      const std::optional<double> ratio = ratio_of(size);
      rows.push_back({{"kernel", kernel.name},
                      {"size", json_of(size.size)},
                      {"change", name_of(size.change).key},
                      {"ratio", ratio ? Json(*ratio) : Json()},
                      {"a", side_json(size.a, kernel.gpu_a)},
                      {"b", side_json(size.b, kernel.gpu_b)},
                      {"remarks", size.remarks},
                      {"differences", kernel.differences}});
    }
  }
  return {{"regressions", count_of(kernels, Change::slower)}, {"rows", std::move(rows)}};
}

}  // namespace autotune
