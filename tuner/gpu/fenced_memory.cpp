#include "gpu/fenced_memory.hpp"

#include <cuda.h>

#include "gpu/cuda.hpp"

namespace autotune::device {
namespace {

constexpr std::size_t fence_bytes = std::size_t{1} << 30U;

struct VirtualMemoryApi {
  decltype(&cuDeviceGetAttribute) get_attribute = AUTOTUNE_DRIVER(cuDeviceGetAttribute);
  decltype(&cuMemGetAllocationGranularity) granularity = AUTOTUNE_DRIVER(cuMemGetAllocationGranularity);
  decltype(&cuMemAddressReserve) reserve = AUTOTUNE_DRIVER(cuMemAddressReserve);
  decltype(&cuMemAddressFree) unreserve = AUTOTUNE_DRIVER(cuMemAddressFree);
  decltype(&cuMemCreate) create = AUTOTUNE_DRIVER(cuMemCreate);
  decltype(&cuMemRelease) release = AUTOTUNE_DRIVER(cuMemRelease);
  decltype(&cuMemMap) map = AUTOTUNE_DRIVER(cuMemMap);
  decltype(&cuMemUnmap) unmap = AUTOTUNE_DRIVER(cuMemUnmap);
  decltype(&cuMemSetAccess) set_access = AUTOTUNE_DRIVER(cuMemSetAccess);
};

// The driver's and the runtime's error numbers are the same.
#define AUTOTUNE_CU(call) AUTOTUNE_CUDA(static_cast<cudaError_t>(call))

}  // namespace

FencedMemory::FencedMemory(std::size_t at_least) : size_(at_least) {
  static const VirtualMemoryApi api;
  int device = 0;
  int supported = 0;
  AUTOTUNE_CUDA(cudaGetDevice(&device));
  AUTOTUNE_CU(api.get_attribute(&supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device));
  if (supported == 0) {
    memory_ = make_device_array<std::byte>(size_);
    return;
  }

  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  std::size_t page = 0;
  AUTOTUNE_CU(api.granularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  size_ = (at_least + page - 1) / page * page;

  CUdeviceptr base = 0;
  AUTOTUNE_CU(api.reserve(&base, size_ + 2 * fence_bytes, 0, 0, 0));
  const CUdeviceptr start = base + fence_bytes;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
  memory_.reset(reinterpret_cast<std::byte*>(start), [base, start, size = size_](std::byte*) {
    (void)cudaDeviceSynchronize();  // Unlike cudaFree, unmapping does not wait for the GPU.
    (void)api.unmap(start, size);
    (void)api.unreserve(base, size + 2 * fence_bytes);
  });

  CUmemGenericAllocationHandle pages = 0;
  AUTOTUNE_CU(api.create(&pages, size_, &properties, 0));
  const CUresult mapped = api.map(start, size_, 0, pages, 0);
  (void)api.release(pages);  // The mapping keeps the pages alive.
  AUTOTUNE_CU(mapped);
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  AUTOTUNE_CU(api.set_access(start, size_, &access, 1));
}

}  // namespace autotune::device
