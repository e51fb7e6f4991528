// The GPUs that $SCRIPTED_GPUS lists, as "h100,h100,a100".
#include <fmt/format.h>

#include "core/architectures.hpp"
#include "gpu/query.hpp"

#include "support/folders.hpp"
#include "support/text.hpp"

// The linker takes these in place of gpu/query.cpp.
namespace autotune::device {

std::vector<Gpu> visible_gpus() {
  std::vector<Gpu> gpus;
  for (const std::string& name : split(environment("SCRIPTED_GPUS"), ',')) {
    Gpu& gpu = gpus.emplace_back(describe_gpu(name));
    gpu.uuid = fmt::format("scripted-{}", gpus.size());
  }
  return gpus;
}

const Gpu& pick(const std::vector<Gpu>& gpus, int device) { return gpus.at(device); }
int likely_compute_capability(int /*device*/) { return 0; }

}  // namespace autotune::device
