#include "capture/loaded_cubin.hpp"

#include <array>
#include <memory>

#include <autotune/detail/driver.hpp>
#include "capture/cubin_finder.hpp"
#include "capture/device_code.hpp"
#include "capture/recorded_launch.hpp"
#include "capture/relaxed_mode.hpp"

namespace autotune {
namespace {

using OwnedModule = std::unique_ptr<CUmod_st, decltype(&cuModuleUnload)>;

OwnedModule load_module(const std::string& image) {
  CUmodule module = nullptr;
  AUTOTUNE_CALL_DRIVER(cuModuleLoadData, &module, image.c_str());
  return {module, AUTOTUNE_IMPORT(driver(), cuModuleUnload)};
}

CubinFinder finder_for_this_driver() {
  std::vector<OwnedModule> modules;
  std::vector<ModuleWithKernel> samples;
  // Names of different lengths give the modules different neighbours in the heap.
  for (const std::size_t padding : {0, 100, 1000}) {
    const std::string kernel = "autotune_sample" + std::string(padding, '_');
    modules.push_back(load_module(fmt::format(
        ".version 6.3\n.target sm_50\n.address_size 64\n.visible .entry {}() {{ ret; }}", kernel)));
    samples.push_back({modules.back().get(), kernel});
  }
  return CubinFinder(samples);
}

std::optional<std::string> find_cubin(const ModuleWithKernel& module) {
  static const CubinFinder finder = finder_for_this_driver();
  return finder.cubin_of(module);
}

}  // namespace

std::string loaded_cubin(CUfunction function) {
  const RelaxedMode relaxed;
  CUmodule module = nullptr;
  const char* kernel = nullptr;
  AUTOTUNE_CALL_DRIVER(cuFuncGetModule, &module, function);
  AUTOTUNE_CALL_DRIVER(cuFuncGetName, &kernel, function);
  std::optional<std::string> cubin = find_cubin({module, kernel});
  if (!cubin) {
    throw Unavailable(
        "the code of {} cannot be read from the driver's memory here; give CuPy a source with no headers of "
        "your own, or give cuda.core bytes and keep the ObjectCode, or load and launch the kernel inside "
        "`with autotune.capture():`",
        kernel);
  }
  return std::move(*cubin);
}

bool loads_as_cubin(std::string_view image, const std::string& cubin) try {
  const GpuCode code = code_for(std::array{image}, current_gpu_model().compute_capability);
  if (!code.cubin.empty()) return code.cubin.starts_with(cubin);  // A fat binary pads its cubins.
  const std::vector<std::string> kernels = GpuCode{.cubin = cubin}.kernels();
  if (kernels.empty() || code.ptx.find(kernels.front()) == std::string::npos) return false;
  const RelaxedMode relaxed;
  return find_cubin({load_module(std::string(image)).get(), kernels.front()}) == cubin;
} catch (const Error&) {
  return false;  // An image that cannot be read or loaded is not believed, which costs only its proof.
}

}  // namespace autotune
