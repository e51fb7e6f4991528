// A cubin, with or without debug information.
#include "compile/cubin.hpp"

#include "compile/parameter_types.hpp"
#include "fuzz/harnesses.hpp"
#include "capture/device_code.hpp"

namespace autotune {

bool fuzz::cubin(std::string_view input) {
  bool has_kernel = false;
  const auto read = [&](const std::string& entry) {
    const auto resources = accepted([&] {
      KernelInfo kernel{.entry = entry};
      read_cubin(input, kernel);
      return kernel.resources;
    });
    if (!resources) return;
    has_kernel = true;
    require(resources->registers > 0 && resources->static_shared_bytes >= 0 && resources->local_bytes >= 0 &&
                resources->barriers >= 0,
            "resources are not negative");
  };
  read("kernel");
  (void)accepted([&] { return read_parameter_fields(input, "kernel"); });
  if (const auto kernels = accepted([&] { return kernels_in(input); }); kernels && !kernels->empty())
    read(kernels->rbegin()->first);
  return has_kernel;
}

}  // namespace autotune
