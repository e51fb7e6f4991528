#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "capture/driver.hpp"
#include "capture/memory_copier.hpp"

namespace autotune {

/// Reads what this process has on the current GPU. It changes nothing there, and launches nothing. Failures
/// of the driver throw Unavailable.
///
/// The constructor looks up all the driver's functions. That takes the loader's lock, which a paused thread
/// may hold, so make one before pausing any.
class CudaProgram final : public ProgramMemory {
 public:
  /// Whether all the work in the current context ends within `patience`.
  [[nodiscard]] bool wait_until_idle(std::chrono::duration<double> patience) const;

  /// Adds the function's carveout, and a region for each of these variables of its module.
  void add_function_state(CUfunction function, const std::vector<std::string>& variables,
                          CapturedLaunch& launch) const;

  /// Adds every texture and surface object that exists, since any integer could be a handle. An object that
  /// cannot be copied, such as a mipmapped one, is left out, and a replay that needs it fails.
  void add_textures(MemoryCopier& copier, CapturedLaunch& launch) const;

  /// Counts this range as an allocation, unless CUDA knows one there. It is for GPUs that can use malloc's
  /// memory.
  void add_host_memory(AddressRange range) { host_memory_.push_back(range); }

  std::optional<CapturedRegion> allocation_at(std::uint64_t address) override;
  std::vector<AddressRange> mapped_ranges() override;
  void read(const CapturedRegion& region, std::uint64_t offset, std::span<char> to) override;

 private:
  std::optional<std::size_t> add_array(CUarray array, CapturedLaunch& launch) const;

  std::vector<AddressRange> host_memory_;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define AUTOTUNE_DRIVER_FUNCTION(member, name) decltype(&(name)) member = driver().get<decltype(name)>(#name)
  AUTOTUNE_DRIVER_FUNCTION(current_context_, cuCtxGetCurrent);
  AUTOTUNE_DRIVER_FUNCTION(create_event_, cuEventCreate);
  AUTOTUNE_DRIVER_FUNCTION(record_event_, cuCtxRecordEvent);
  AUTOTUNE_DRIVER_FUNCTION(query_event_, cuEventQuery);
  AUTOTUNE_DRIVER_FUNCTION(destroy_event_, cuEventDestroy_v2);
  AUTOTUNE_DRIVER_FUNCTION(function_attribute_, cuFuncGetAttribute);
  AUTOTUNE_DRIVER_FUNCTION(module_of_, cuFuncGetModule);
  AUTOTUNE_DRIVER_FUNCTION(find_variable_, cuModuleGetGlobal_v2);
  AUTOTUNE_DRIVER_FUNCTION(address_range_, cuMemGetAddressRange_v2);
  AUTOTUNE_DRIVER_FUNCTION(pointer_attributes_, cuPointerGetAttributes);
  AUTOTUNE_DRIVER_FUNCTION(copy_, cuMemcpy);
  AUTOTUNE_DRIVER_FUNCTION(copy_rows_, cuMemcpy3D_v2);
  AUTOTUNE_DRIVER_FUNCTION(describe_array_, cuArray3DGetDescriptor_v2);
  AUTOTUNE_DRIVER_FUNCTION(texture_resource_, cuTexObjectGetResourceDesc);
  AUTOTUNE_DRIVER_FUNCTION(texture_sampler_, cuTexObjectGetTextureDesc);
  AUTOTUNE_DRIVER_FUNCTION(texture_view_, cuTexObjectGetResourceViewDesc);
  AUTOTUNE_DRIVER_FUNCTION(surface_resource_, cuSurfObjectGetResourceDesc);
#undef AUTOTUNE_DRIVER_FUNCTION
};

}  // namespace autotune
