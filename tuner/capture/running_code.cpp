#include "capture/running_code.hpp"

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
  for (const char* kernel : {"autotune_first_sample", "autotune_second_sample"}) {
    modules.push_back(load_module(fmt::format(
        ".version 6.3\n.target sm_50\n.address_size 64\n.visible .entry {}() {{ ret; }}", kernel)));
    samples.push_back({modules.back().get(), kernel});
  }
  return CubinFinder(samples);
}

std::string driver_cubin(CUmodule module, const char* kernel) {
  static const CubinFinder finder = finder_for_this_driver();
  std::optional<std::string> cubin = finder.cubin_of({module, kernel});
  if (!cubin) {
    throw Unavailable(
        "this driver does not show the code of {}, and its files may have changed since it was loaded; make "
        "the kernel from source with no headers of your own, or use autotune_cuda.capture",
        kernel);
  }
  return std::move(*cubin);
}

bool gives_cubin(std::string_view image, const std::string& cubin, const char* kernel) try {
  const GpuCode code = code_for(std::array{image}, current_gpu_model().compute_capability);
  // A fat binary pads its cubins. For PTX, only the driver knows what machine code it makes.
  if (!code.cubin.empty()) return code.cubin.starts_with(cubin);
  return !code.ptx.empty() && driver_cubin(load_module(std::string(image)).get(), kernel) == cubin;
} catch (const Error&) {
  return false;  // The file is damaged, or now holds another kernel.
}

}  // namespace

std::string running_code(CUfunction function, std::string_view file_contents) {
  const RelaxedMode relaxed;
  CUmodule module = nullptr;
  const char* kernel = nullptr;
  AUTOTUNE_CALL_DRIVER(cuFuncGetModule, &module, function);
  AUTOTUNE_CALL_DRIVER(cuFuncGetName, &kernel, function);
  std::string cubin = driver_cubin(module, kernel);
  return gives_cubin(file_contents, cubin, kernel) ? std::string(file_contents) : cubin;
}

}  // namespace autotune
