// Specs, and made-up results for them that count as fresh.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "helpers/scratch.hpp"
#include "jobs/source_kernel.hpp"
#include "lookup/programs.hpp"
#include "spec/spec_file.hpp"

namespace autotune::test {

class WithSpecs : public Scratch {
 protected:
  /// NAME.tune.json, for a kernel in `source`. `members` are JSON, and replace those of an elementwise
  /// kernel.
  fs::path write_spec(const std::string& name, const std::string& members,
                      const fs::path& source = "kernel.cu") {
    if (!fs::exists(folder() / source)) write(source, "__global__ void kernel(long n, float* y) {}\n");
    Json spec = Json::parse(R"({"kernel": "kernel", "sizes": [{"n": 1000}], "threads": ["n"], "args": [
      {"name": "n", "type": "int64", "value": "n"}, {"name": "y", "type": "float32", "count": "n"}]})");
    spec.update({{"name", name}, {"source", source.filename()}});
    spec.update(Json::parse('{' + members + '}'));
    return write(source.parent_path() / (name + ".tune.json"), spec.dump());
  }

  /// Stores `sizes` for one variant, as tuning with `flags` on `gpu` would.
  void store(const fs::path& spec_file, const GpuModel& gpu, const std::vector<SizeResult>& sizes,
             const std::optional<KernelConfig>& tuned_build = {}, std::size_t variant = 0) {
    Spec spec =
        parse_spec(read_json(spec_file, max_spec_bytes), spec_file.parent_path(), spec_file).at(variant);
    spec.options.flags = flags;
    const SourceKernel kernel(spec, compilers);
    KernelProfile entry = kernel.untuned_profile(kernel.spec(), gpu);
    entry.baseline.blocks_per_sm = 4;
    entry.sizes = sizes;
    if (tuned_build) entry.tuned_build = {*tuned_build, 4};
    save_kernel_profile(stored_in, gpu, spec.name, entry, warn_on_stderr);
  }

  Compilers compilers{Installation::of(program_path()), 1};
  fs::path stored_in = profiles();
  std::vector<std::string> flags;
};

}  // namespace autotune::test
