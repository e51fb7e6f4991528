#include "inject/libraries.hpp"

#include <optional>

namespace autotune::inject {
namespace {

std::optional<SharedLibrary> opened_cupti;

}  // namespace

void open_cupti(const std::vector<std::string>& library_dirs) {
  if (opened_cupti) return;
  const std::string name = fmt::format("libcupti.so.{}", CUDA_VERSION / 1000);
  const bool is_loaded = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  opened_cupti.emplace(name, is_loaded ? std::vector<std::string>() : library_dirs);
}

const SharedLibrary& cupti() { return opened_cupti.value(); }

void check(CUptiResult result, const char* call) {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw Unavailable(
        "another tool has CUPTI, and it serves one at a time; run without the profiler, the debugger or the "
        "sanitizer");
  }
  const char* text = "an unknown error";
  (void)AUTOTUNE_IMPORT(cupti(), cuptiGetResultString)(result, &text);
  throw Unavailable("{} failed: {}", call, text);
}

}  // namespace autotune::inject
