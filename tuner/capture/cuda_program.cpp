#include "capture/cuda_program.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <memory>
#include <thread>

namespace autotune {
namespace {

template <class Description>
std::string bytes_of(const Description& description) {
  return {reinterpret_cast<const char*>(&description), sizeof description};
}

}  // namespace

bool CudaProgram::wait_until_idle(std::chrono::duration<double> patience) const {
  CUcontext context = nullptr;
  CUevent event = nullptr;
  require_success(current_context_(&context), "cuCtxGetCurrent");
  require_success(create_event_(&event, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
  const std::unique_ptr<CUevent_st, decltype(destroy_event_)> owner(event, destroy_event_);
  require_success(record_event_(context, event), "cuCtxRecordEvent");
  for (const auto start = std::chrono::steady_clock::now();;) {
    if (const CUresult status = query_event_(event); status != CUDA_ERROR_NOT_READY) {
      require_success(status, "the program's own work on the GPU");
      return true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > patience) return false;
    if (waited > std::chrono::milliseconds(5)) std::this_thread::sleep_for(waited / 100);
  }
}

void CudaProgram::add_function_state(CUfunction function, const std::vector<std::string>& variables,
                                     CapturedLaunch& launch) const {
  if (launch.carveout < 0)
    (void)function_attribute_(&launch.carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function);
  CUmodule module = nullptr;
  require_success(module_of_(&module, function), "cuFuncGetModule");
  for (const std::string& name : variables) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (find_variable_(&address, &bytes, module, name.c_str()) == CUDA_SUCCESS && bytes > 0)
      launch.regions.push_back({.range = {address, bytes}, .variable = name});
  }
}

std::optional<std::size_t> CudaProgram::add_array(CUarray array, CapturedLaunch& launch) const {
  const auto handle = reinterpret_cast<std::uint64_t>(array);
  const auto known = std::ranges::find_if(launch.regions, [&](const CapturedRegion& region) {
    return region.array && region.range.address == handle;
  });
  if (known != launch.regions.end()) return known - launch.regions.begin();
  CUDA_ARRAY3D_DESCRIPTOR layout{.Format = CU_AD_FORMAT_FLOAT};
  if (describe_array_(&layout, array) != CUDA_SUCCESS) return std::nullopt;
  const ArrayShape shape{layout.Width,  layout.Height,      layout.Depth,
                         layout.Format, layout.NumChannels, layout.Flags};
  if (shape.row_bytes() == 0) return std::nullopt;
  launch.regions.push_back(
      {.range = {handle, shape.row_bytes() * shape.rows() * shape.slices()}, .array = shape});
  return launch.regions.size() - 1;
}

// The driver cannot list the objects. It numbers them from 1 and uses a freed number again, so they are few
// apart.
void CudaProgram::add_textures(MemoryCopier& copier, CapturedLaunch& launch) const {
  constexpr std::uint64_t widest_gap = 256;
  for (std::uint64_t handle = 1, last_found = 0; handle <= last_found + widest_gap; ++handle) {
    CUDA_RESOURCE_DESC resource{};
    const bool is_texture = texture_resource_(&resource, handle) == CUDA_SUCCESS;
    if (!is_texture && surface_resource_(&resource, handle) != CUDA_SUCCESS) continue;
    last_found = handle;
    if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) continue;
    const bool has_array = resource.resType == CU_RESOURCE_TYPE_ARRAY;
    const CUdeviceptr address = resource.resType == CU_RESOURCE_TYPE_PITCH2D ? resource.res.pitch2D.devPtr
                                                                             : resource.res.linear.devPtr;
    const auto region = has_array ? add_array(resource.res.array.hArray, launch) : copier.include(address);
    if (!region) continue;
    CUDA_TEXTURE_DESC sampler{};
    CUDA_RESOURCE_VIEW_DESC view{};
    if (is_texture) require_success(texture_sampler_(&sampler, handle), "cuTexObjectGetTextureDesc");
    if (is_texture) (void)texture_view_(&view, handle);  // Most textures have none.
    launch.textures.push_back({handle, !is_texture, *region,
                               has_array ? 0 : address - launch.regions[*region].range.address,
                               bytes_of(resource), bytes_of(sampler), bytes_of(view)});
  }
}

std::optional<CapturedRegion> CudaProgram::allocation_at(std::uint64_t address) {
  const auto mapping_at = [&](std::uint64_t within) {
    CUdeviceptr base = 0;
    std::size_t bytes = 0;
    return address_range_(&base, &bytes, within) == CUDA_SUCCESS ? AddressRange{base, bytes} : AddressRange{};
  };
  AddressRange range = mapping_at(address);
  if (range.bytes == 0) {
    const auto host =
        std::ranges::find_if(host_memory_, [&](AddressRange other) { return other.holds(address); });
    if (host == host_memory_.end()) return std::nullopt;
    return CapturedRegion{.range = *host, .is_on_host = true};
  }
  unsigned memory_type = 0;
  AddressRange reserved;
  std::array which{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, 3> answers{&memory_type, &reserved.address, &reserved.bytes};
  (void)pointer_attributes_(which.size(), which.data(), answers.data(), address);
  // A program that maps pages itself may put one array across several mappings, within a range that it
  // reserved.
  for (AddressRange next; reserved.holds(range.end()) && (next = mapping_at(range.end())).bytes > 0;)
    range.bytes += next.bytes;
  for (AddressRange next;
       reserved.holds(range.address - 1) && (next = mapping_at(range.address - 1)).bytes > 0;)
    range = {next.address, range.end() - next.address};
  return CapturedRegion{.range = range, .is_on_host = memory_type == CU_MEMORYTYPE_HOST};
}

// With unified addressing, the driver reserves each GPU address in the process too.
std::vector<AddressRange> CudaProgram::mapped_ranges() {
  std::vector<AddressRange> ranges;
  std::ifstream maps("/proc/self/maps");
  char dash = 0;
  for (std::uint64_t start = 0, end = 0; maps >> std::hex >> start >> dash >> end;) {
    ranges.push_back({start, end - start});
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return ranges;
}

void CudaProgram::read(const CapturedRegion& region, std::uint64_t offset, std::span<char> to) {
  if (!region.array) {
    return require_success(
        copy_(reinterpret_cast<CUdeviceptr>(to.data()), region.range.address + offset, to.size()),
        "cuMemcpy");
  }
  // Each copy takes part of one row, or whole rows of one slice.
  const std::uint64_t row_bytes = region.array->row_bytes();
  const std::uint64_t rows = region.array->rows();
  while (!to.empty()) {
    CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_ARRAY, .dstMemoryType = CU_MEMORYTYPE_HOST};
    copy.srcArray = reinterpret_cast<CUarray>(region.range.address);  // NOLINT(performance-no-int-to-ptr)
    copy.srcXInBytes = offset % row_bytes;
    copy.srcY = offset / row_bytes % rows;
    copy.srcZ = offset / row_bytes / rows;
    copy.dstHost = to.data();
    copy.dstPitch = copy.WidthInBytes = std::min(row_bytes - copy.srcXInBytes, to.size());
    copy.dstHeight = copy.Height =
        copy.WidthInBytes == row_bytes ? std::min(rows - copy.srcY, to.size() / row_bytes) : 1;
    copy.Depth = 1;
    require_success(copy_rows_(&copy), "cuMemcpy3D");
    offset += copy.WidthInBytes * copy.Height;
    to = to.subspan(copy.WidthInBytes * copy.Height);
  }
}

}  // namespace autotune
