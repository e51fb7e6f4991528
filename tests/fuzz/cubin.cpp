// A cubin, with or without debug information, or a fat binary.
#include "compile/cubin.hpp"

#include "capture/device_code.hpp"
#include "capture/same_code.hpp"
#include "compile/parameter_types.hpp"
#include "fuzz/harnesses.hpp"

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
  (void)targets_of(input);
  require(accepted([&] { return is_same_code(input, input); }).value_or(true), "a cubin has its own code");
  (void)accepted([&] {
    const GpuCode code = code_for({&input, 1}, 90);
    std::vector<std::string> kernels = code.kernels();
    if (kernels.empty()) return kernels;
    read(kernels.back());
    has_kernel = has_kernel || (!code.cubin.empty() && code.cubin != input);
    return code.variables_of(kernels.back());
  });
  return has_kernel;
}

}  // namespace autotune
