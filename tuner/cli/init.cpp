#include <fmt/ranges.h>

#include "cli/inputs.hpp"
#include "cli/output.hpp"
#include "jobs/grid_parameter.hpp"
#include "spec/open_fields.hpp"
#include "spec/spec_file.hpp"

namespace autotune::cli {

int init(const Options& options) {
  if (options.source.empty()) {
    throw BadInput(
        "init writes a spec for a kernel in a source file; name the file, as in `autotune init saxpy.cu > "
        "saxpy.tune.json`");
  }
  Inputs inputs(options);
  const Gpu gpu = chosen_gpu(options).value_or(default_gpu());
  Json spec = inputs.guessed_spec(gpu);
  const std::vector<std::string> outputs =
      options.capture.empty() ? std::vector<std::string>() : per_block_outputs(spec);
  if (options.tune_grid) make_grid_a_parameter(spec, gpu.model.sm_count);
  print_json(spec);
  try {
    require_filled(parse_spec(spec, fs::current_path(), "the spec").front());
  } catch (const BadInput& error) {
    warn(fmt::format("edit this before tuning: {}", error.what()));
  }
  if (options.capture.empty()) note("Check the sizes, the scalars and the baseline against your program.");
  if (!options.capture.empty())
    note(fmt::format("The captured data is in {}.", data_folder("captured").string()));
  for (const char* size : {"threads_x", "blocks_x"}) {
    if (options.capture.empty() || !spec["sizes"][0].contains(size)) continue;
    note(fmt::format(
        "The size {} is not one of the kernel's arguments. Give a lookup the {} of the program's own launch.",
        size, size[0] == 't' ? "threads, grid * block," : "grid"));
  }
  if (!outputs.empty()) {
    note(fmt::format(
        "Each block leaves one result in {0}, and a fixed grid is often too small. {1} The program must then "
        "allocate {0} for c.grid.x results, and combine that many.",
        fmt::join(outputs, " and "),
        options.tune_grid ? "The grid is now a parameter." : "To tune the grid too, add --tune-grid."));
  }
  note("Paths in a spec are relative to it, so save it in this folder.");
  return 0;
}

}  // namespace autotune::cli
