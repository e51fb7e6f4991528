#include "capture/linked_code.hpp"

#include <algorithm>
#include <set>

#include "analysis/elf.hpp"
#include "analysis/symbol_names.hpp"
#include "capture/device_code.hpp"
#include "capture/driver.hpp"
#include "profile/lookup/binary.hpp"

namespace autotune {
namespace {

std::set<std::string> kernels_of_module(CUfunction function) {
  CUmodule module = nullptr;
  unsigned count = 0;
  AUTOTUNE_CALL_DRIVER(cuFuncGetModule, &module, function);
  AUTOTUNE_CALL_DRIVER(cuModuleGetFunctionCount, &count, module);
  std::vector<CUfunction> functions(count);
  AUTOTUNE_CALL_DRIVER(cuModuleEnumerateFunctions, functions.data(), count, module);
  std::set<std::string> names;
  for (CUfunction other : functions) {
    const char* name = nullptr;
    AUTOTUNE_CALL_DRIVER(cuFuncGetName, &name, other);
    names.insert(name);
  }
  return names;
}

}  // namespace

LinkedCode::LinkedCode(const void* address, const GpuModel& gpu)
    : binary_(binary_at(address)), compute_capability_(gpu.compute_capability) {
  const std::string_view records = loaded_section(address, ".nvFatBinSegment");
  for (std::size_t at = 0; at < records.size(); at += sizeof(void*)) {
    if (!is_wrapped_image(&records[at])) continue;
    const std::vector<std::string_view> images = images_at(&records[at]);
    files_.push_back({images, code_for(images, compute_capability_).kernels()});
  }
}

std::vector<std::string_view> LinkedCode::images_of(CUfunction function, const std::string& symbol) const {
  std::vector<const SourceFile*> found;
  for (const SourceFile& file : files_) {
    if (std::ranges::count(file.kernels, symbol) == 0) continue;
    if (file.images.size() > 1) return file.images;  // It is the result of -rdc's link.
    found.push_back(&file);
  }
  if (found.size() > 1) {
    // Several files have a static kernel or a template of this name. Their other kernels tell them apart.
    const std::set<std::string> beside = kernels_of_module(function);
    std::erase_if(
        found, [&](const SourceFile* file) { return !std::ranges::is_permutation(file->kernels, beside); });
  }
  if (found.empty()) throw Refusal("the code of {} is not in {}", demangle(symbol), binary_.string());
  const auto text_of = [&](const SourceFile* file) {
    const GpuCode code = code_for(file->images, compute_capability_);
    return code.cubin.empty() ? code.ptx : std::string(Elf(code.cubin).contents(".text." + symbol));
  };
  if (std::ranges::adjacent_find(found, std::not_equal_to(), text_of) != found.end())
    throw BadInput("several source files have a kernel {}, with different code; rename this one",
                   demangle(symbol));
  return found.front()->images;
}

}  // namespace autotune
