#include "gpu/fenced_memory.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include <optional>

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

const VirtualMemoryApi& virtual_memory() {
  static const VirtualMemoryApi api;
  return api;
}

CUmemAllocationProp on_current_device() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  AUTOTUNE_CUDA(cudaGetDevice(&properties.location.id));
  return properties;
}

std::size_t page_bytes() {
  const CUmemAllocationProp properties = on_current_device();
  std::size_t page = 0;
  AUTOTUNE_CU(virtual_memory().granularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  return page;
}

/// Reserves the range, at its own address if that is free and not 0, and sets the address that it got.
std::shared_ptr<void> reserve(AddressRange& range) {
  CUdeviceptr base = 0;
  AUTOTUNE_CU(virtual_memory().reserve(&base, range.bytes, 0, range.address, 0));
  range.address = base;
  return {nullptr, [range](void*) { (void)virtual_memory().unreserve(range.address, range.bytes); }};
}

std::shared_ptr<void> map_new_pages(AddressRange range) {
  const VirtualMemoryApi& api = virtual_memory();
  const CUmemAllocationProp properties = on_current_device();
  CUmemGenericAllocationHandle pages = 0;
  AUTOTUNE_CU(api.create(&pages, range.bytes, &properties, 0));
  const CUresult mapped = api.map(range.address, range.bytes, 0, pages, 0);
  (void)api.release(pages);  // The mapping keeps the pages alive.
  AUTOTUNE_CU(mapped);
  const std::shared_ptr<void> mapping(nullptr, [range](void*) {
    (void)cudaDeviceSynchronize();  // Unlike cudaFree, unmapping does not wait for the GPU.
    (void)virtual_memory().unmap(range.address, range.bytes);
  });
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  AUTOTUNE_CU(api.set_access(range.address, range.bytes, &access, 1));
  return mapping;
}

}  // namespace

FencedMemory::FencedMemory(std::size_t at_least) : size_(at_least) {
  int supported = 0;
  AUTOTUNE_CU(virtual_memory().get_attribute(
      &supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, on_current_device().location.id));
  if (supported == 0) {
    memory_ = make_device_array<std::byte>(size_);
    return;
  }
  size_ = pages_of({{0, at_least}}, page_bytes()).front().bytes;
  AddressRange fenced{0, size_ + 2 * fence_bytes};
  const std::shared_ptr<void> reservation = reserve(fenced);
  const std::uint64_t start = fenced.address + fence_bytes;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
  memory_.reset(reinterpret_cast<std::byte*>(start), [reservation, mapping = map_new_pages({start, size_})](
                                                         std::byte*) mutable { mapping.reset(); });
}

FixedMemory::FixedMemory(const std::vector<AddressRange>& ranges) {
  if (ranges.empty()) return;
  // The driver takes an address only as a hint. It follows one that is aligned to 32 MiB, and that is not
  // near another reservation.
  constexpr std::uint64_t alignment = std::uint64_t{32} << 20U;
  constexpr std::uint64_t nearest_neighbour = std::uint64_t{4} << 30U;
  for (const AddressRange& wanted : pages_of(ranges, alignment, nearest_neighbour)) {
    std::optional<std::shared_ptr<void>> reservation;
    // A hint that it ignores may be followed at a coarser alignment.
    for (std::uint64_t unit = alignment; !reservation && unit <= 16 * alignment; unit *= 2) {
      AddressRange got = pages_of({wanted}, unit).front();
      reservation = reserve(got);
      if (got.address > wanted.address || got.end() < wanted.end()) reservation.reset();
    }
    if (!reservation)
      throw AddressesTaken(fmt::format("the program's addresses from {:#x} are not free", wanted.address));
    reservations_.push_back(std::move(*reservation));
  }
  for (const AddressRange& pages : pages_of(ranges, page_bytes())) mappings_.push_back(map_new_pages(pages));
}

}  // namespace autotune::device
