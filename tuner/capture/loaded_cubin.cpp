#include "capture/loaded_cubin.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <autotune/detail/driver.hpp>
#include "analysis/elf.hpp"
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

/// The names of the functions and variables whose addresses the loader writes into a section.
std::string names_relocated_in(const Elf& cubin, std::string_view section) {
  std::string names;
  cubin.each_relocation(section, [&](const Elf64_Rel& relocation) {
    (names += cubin.symbol_name(ELF64_R_SYM(relocation.r_info))) += '\n';
  });
  return names;
}

/// Describes each section that says what the kernels do. Constant bank 2 has the compiler's literals, and
/// bank 4 the addresses of variables. Shared memory has only a size.
std::map<std::string_view, std::string> code_sections(const Elf& cubin) {
  std::map<std::string_view, std::string> sections;
  for (const std::string_view name : cubin.section_names()) {
    if (name.starts_with(".text.") || name.starts_with(".nv.constant2") || name == ".nv.constant4")
      sections[name] = std::string(cubin.contents(name)) + names_relocated_in(cubin, name);
    if (name.starts_with(".nv.shared.")) sections[name] = std::to_string(cubin.section(name).sh_size);
  }
  return sections;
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

bool is_same_code(std::string_view first_cubin, std::string_view second_cubin) {
  const auto variables_of = [](std::string_view cubin) {
    return GpuCode{.cubin = std::string(cubin)}.variables_of("");
  };
  return code_sections(Elf(first_cubin)) == code_sections(Elf(second_cubin)) &&
         variables_of(first_cubin) == variables_of(second_cubin);
}

}  // namespace autotune
