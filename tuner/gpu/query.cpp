#include "gpu/query.hpp"

#include <fstream>

#include "gpu/cuda.hpp"
#include "support/errors.hpp"
#include "support/shared_library.hpp"

namespace autotune::device {
namespace {

std::string cuda_version(int number) { return fmt::format("{}.{}", number / 1000, number % 1000 / 10); }

/// "580.65.06 (CUDA 13.0)", or only the CUDA version where the kernel module does not say.
std::string driver_version(int cuda) {
  std::ifstream file("/proc/driver/nvidia/version");
  for (std::string word; file >> word;) {
    if (word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos) {
      return fmt::format("{} (CUDA {})", word, cuda_version(cuda));
    }
  }
  return "CUDA " + cuda_version(cuda);
}

}  // namespace

std::vector<Gpu> visible_gpus() {
  int driver = 0;
  int count = 0;
  (void)cudaDriverGetVersion(&driver);
  if (driver == 0) throw Unavailable("no NVIDIA driver is installed");
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Unavailable(
        "the driver supports CUDA {} and autotune was built with CUDA {}; update the driver, or build with "
        "an older toolkit",
        cuda_version(driver), cuda_version(CUDART_VERSION));
  }
  if (status != cudaSuccess) throw Unavailable("{}", cudaGetErrorString(status));

  std::vector<Gpu> gpus;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    AUTOTUNE_CUDA(cudaGetDeviceProperties(&properties, device));
    Gpu& gpu = gpus.emplace_back();
    gpu.model = {static_cast<const char*>(properties.name), properties.major * 10 + properties.minor,
                 properties.multiProcessorCount};
    gpu.max_threads_per_sm = properties.maxThreadsPerMultiProcessor;
    gpu.registers_per_sm = properties.regsPerMultiprocessor;
    gpu.shared_bytes_per_sm = static_cast<std::int64_t>(properties.sharedMemPerMultiprocessor);
    gpu.reserved_shared_bytes = static_cast<std::int64_t>(properties.reservedSharedMemPerBlock);
    for (const char byte : properties.uuid.bytes)
      gpu.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    gpu.addresses_host_memory = properties.pageableMemoryAccess != 0;
    gpu.shares_host_memory = properties.integrated != 0;
    gpu.driver = driver_version(driver);
  }
  return gpus;
}

const Gpu& pick(const std::vector<Gpu>& gpus, int device) {
  if (device < std::ssize(gpus)) return gpus[static_cast<std::size_t>(device)];
  throw BadInput("there is no device {}; {} visible, counted from 0", device, gpus.size());
}

int likely_compute_capability(int device) try {
  const SharedLibrary nvml("libnvidia-ml.so.1", {});
  void* handle = nullptr;
  int major = 0;
  int minor = 0;
  const bool found =
      nvml.get<int()>("nvmlInit_v2")() == 0 &&
      nvml.get<int(int, void**)>("nvmlDeviceGetHandleByIndex_v2")(device, &handle) == 0 &&
      nvml.get<int(void*, int*, int*)>("nvmlDeviceGetCudaComputeCapability")(handle, &major, &minor) == 0;
  return found ? major * 10 + minor : 0;
} catch (const Unavailable&) {
  return 0;
}

}  // namespace autotune::device
