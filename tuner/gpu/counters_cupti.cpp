#include "gpu/counters_cupti.hpp"

#include <cuda.h>

namespace autotune::device {
namespace {

SharedLibrary open_cupti(const std::vector<std::string>& library_dirs) try {
  // CUPTI opens this library by its bare name, which succeeds in any folder if it is already loaded.
  const SharedLibrary metrics("libnvperf_host.so", library_dirs);
  return {fmt::format("libcupti.so.{}", CUDA_VERSION / 1000), library_dirs};
} catch (const Unavailable& error) {
  throw Unavailable("{}; install the CUPTI of CUDA {}, or add its folder to LD_LIBRARY_PATH", error.what(),
                    CUDA_VERSION / 1000);
}

}  // namespace

std::string_view profiling_advice(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return "The driver keeps the counters for administrators. Run as root (in a container, with "
             "--cap-add=SYS_ADMIN), or put 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' in a .conf "
             "file in /etc/modprobe.d and reboot. See https://developer.nvidia.com/ERR_NVGPUCTRPERM";
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return "Another tool has the counters. Close the profiler, or pause DCGM with 'dcgmi profile --pause'.";
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "Counters need compute capability 7.5 or later, and on a virtual GPU the host must enable "
             "profiling.";
    case CUPTI_ERROR_UNKNOWN:
    case CUPTI_ERROR_NOT_INITIALIZED:
      return "Check that the driver is as new as the toolkit, that no other tool has the counters, and that "
             "you may read them: https://developer.nvidia.com/ERR_NVGPUCTRPERM";
    default: return {};
  }
}

Cupti::Cupti(const std::vector<std::string>& library_dirs) : library_(open_cupti(library_dirs)) {}

void Cupti::check(CUptiResult result, const char* name) const {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  (void)AUTOTUNE_IMPORT(library_, cuptiGetResultString)(result, &text);
  const std::string_view advice = profiling_advice(result);
  throw Unavailable("{} failed with {}{}{}", name, text, advice.empty() ? "" : ". ", advice);
}

}  // namespace autotune::device
