#include "core/occupancy.hpp"

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "engine/untimed_trials.hpp"
#include "output/terminal.hpp"
#include "profile/profile_json.hpp"

namespace autotune::cli {
namespace {

std::vector<Trial> sweep_by_hand(const Gpu& gpu, const Resources& resources, std::int64_t shared_bytes) {
  std::vector<Trial> trials;
  for (unsigned threads = warp_size; threads <= max_threads_per_block; threads += warp_size) {
    Trial& trial = trials.emplace_back();
    trial.launch = {{{threads}}, {}, shared_bytes};
    trial.resources = resources;
    trial.occupancy = occupancy_of(gpu, resources, {threads}, shared_bytes);
    if (trial.occupancy.blocks_per_sm == 0) trial.take({Status::unlaunchable, trial.occupancy.obstacle, {}});
  }
  return trials;
}

Json json_of_row(const Trial& trial) {
  Json row{{"block", json_of(trial.launch.config.block)},
           {"shared_bytes", trial.launch.shared_bytes},
           {"registers", trial.resources.registers},
           {"blocks_per_sm", trial.occupancy.blocks_per_sm},
           {"occupancy", trial.occupancy.fraction},
           {"limiter", trial.occupancy.limiter},
           {"status", to_string(trial.status)}};
  if (!trial.reason.empty()) row["reason"] = trial.reason;
  return row;
}

}  // namespace

int occupancy(const Options& options) {
  const std::optional<Gpu> chosen = chosen_gpu(options);
  Gpu gpu = chosen.value_or(default_gpu());
  Resources resources;
  std::string subject;
  std::vector<Trial> trials;
  std::optional<BlockAnalysis> blocks;
  if (options.registers > 0) {
    resources.registers = options.registers;
    subject = "a kernel";
    trials =
        sweep_by_hand(gpu, resources, options.shared_bytes.empty() ? 0 : parse_count(options.shared_bytes));
  } else {
    Inputs inputs(options);
    SourceKernel& kernel = inputs.kernel(gpu);
    if (!chosen) gpu = kernel.gpu_with_code(gpu);
    kernel.provider(gpu).use_only_nvcc();
    const Spec spec = kernel.resolve(gpu);
    LaunchPlanner planner(spec, kernel.provider(gpu), gpu, nullptr);
    resources = planner.kernel().resources;
    blocks = planner.kernel().blocks;
    subject = spec.name;
    trials = untimed_block_trials(planner, inputs.sizes(spec).front());
  }

  if (options.json) {
    Json::array_t rows;
    for (const Trial& trial : trials) rows.push_back(json_of_row(trial));
    Json json{{"measured", false},
              {"gpu", json_of(gpu.model)},
              {"registers", resources.registers},
              {"static_shared_bytes", resources.static_shared_bytes},
              {"local_bytes", resources.local_bytes},
              {"rows", std::move(rows)}};
    if (blocks)
      json.update({{"block_freedom", to_string(blocks->freedom)}, {"block_freedom_reason", blocks->reason}});
    print_json(json);
  } else {
    print(fmt::format("{} on {}, by block size\n{}", subject, describe(gpu.model), format_occupancy(trials)));
    if (blocks) print(format_block_freedom(blocks->freedom, blocks->reason));
  }
  note("Nothing was timed, and the highest occupancy is often not the fastest launch.");
  return 0;
}

}  // namespace autotune::cli
