#include <fmt/ranges.h>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "core/architectures.hpp"
#include "gpu/query.hpp"
#include "output/table.hpp"
#include "output/terminal.hpp"
#include "profile/profile_json.hpp"
#include "spec/spec_file.hpp"

namespace autotune::cli {

int list(const Options& options) {
  Json json{{"kernels", Json::array()}, {"gpus", Json::array()}, {"described_gpus", Json::array()}};
  std::vector<Row> kernels;
  for (const std::string& name : built_in_names(options.installation)) {
    const fs::path file = built_in_spec(options.installation, name);
    for (const Spec& spec : parse_spec(read_json(file, max_spec_bytes), file.parent_path(), file)) {
      kernels.push_back({spec.name, fmt::format("({})", fmt::join(spec.rule.axes, ", ")), spec.kernel});
      json["kernels"].push_back(
          {{"name", spec.name}, {"axes", spec.rule.axes}, {"kernel", spec.kernel}, {"spec", file.string()}});
    }
  }

  std::vector<Row> present;
  try {
    for (const Gpu& gpu : device::visible_gpus()) {
      present.push_back({std::to_string(present.size()), describe(gpu.model)});
      json["gpus"].push_back(json_of(gpu.model));
    }
  } catch (const Unavailable& error) {
    present.push_back({"none:", error.what()});
  }

  std::vector<Row> described;
  for (const auto& [alias, gpu] : described_gpus()) {
    described.push_back(
        {alias.empty() ? gpu.architecture() : std::string(alias), alias.empty() ? "" : describe(gpu.model)});
    json["described_gpus"].emplace_back(json_of(gpu.model))["alias"] = described.back().front();
  }
  if (options.json) {
    print_json(json);
  } else {
    print(fmt::format(
        "Built-in kernels, for --kernel\n{}\nGPUs present, for --device\n{}\nGPUs described, for --gpu, "
        "which also takes their sm_ names\n{}",
        format_table("lll", kernels), format_table("ll", present), format_table("ll", described)));
  }
  return 0;
}

}  // namespace autotune::cli
