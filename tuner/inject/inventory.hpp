#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "inject/libraries.hpp"
#include "observe/address_map.hpp"
#include "observe/binaries.hpp"

namespace autotune::inject {

/// What the program has on its GPUs: contexts, memory and code. CUDA cannot list them, so each is noted as it
/// comes and goes.
class Inventory {
 public:
  /// After any call of the driver that succeeded.
  void after_call(CUpti_CallbackId id, const CUpti_CallbackData& data, bool may_be_captured);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data);

  [[nodiscard]] std::vector<CUcontext> contexts() const;
  [[nodiscard]] AddressMap memory() const;
  [[nodiscard]] bool has_surfaces() const;
  /// Several modules may have a kernel of one name. Empty if none that could be read has.
  [[nodiscard]] std::vector<KernelCode> code_of(std::string_view symbol) const;

 private:
  void note_allocation(CUpti_CallbackId id, const CUpti_CallbackData& data, bool may_be_captured);
  void note_release(CUpti_CallbackId id, const void* parameters);
  void note_sharing(CUpti_CallbackId id, const void* parameters);

  mutable std::mutex mutex_;
  std::set<CUcontext> contexts_;
  AddressMap memory_;
  std::map<CUmemGenericAllocationHandle, CUdeviceptr> mappings_;
  std::set<CUmemGenericAllocationHandle> shared_handles_;
  int surfaces_ = 0;
  std::multimap<std::string, KernelCode, std::less<>> kernels_;
};

}  // namespace autotune::inject
