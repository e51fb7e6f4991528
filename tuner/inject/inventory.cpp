#include "inject/inventory.hpp"

namespace autotune::inject {
namespace {

using Kind = Allocation::Kind;

/// The parameters of a call. Those of its per-thread-stream twin are the same.
#define AUTOTUNE_PARAMETERS(name) (*static_cast<const name##_params*>(parameters))

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

Allocation shared_at(CUdeviceptr address) {
  CUdeviceptr base = address;
  std::size_t bytes = 1;
  (void)AUTOTUNE_TRY_DRIVER(cuMemGetAddressRange_v2, &base, &bytes, address);
  return {base, bytes, Kind::shared};
}

}  // namespace

void Inventory::after_call(CUpti_CallbackId id, const CUpti_CallbackData& data, bool may_be_captured) {
  const std::scoped_lock lock(mutex_);
  note_allocation(id, data, may_be_captured);
  note_release(id, data.functionParams);
  note_sharing(id, data.functionParams);
  if (id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate) ++surfaces_;
  if (id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectDestroy) --surfaces_;
}

void Inventory::note_allocation(CUpti_CallbackId id, const CUpti_CallbackData& data, bool may_be_captured) {
  const void* parameters = data.functionParams;
  const auto add_device = [&](const auto& p, Kind kind) {
    memory_.add({*p.dptr, p.bytesize, kind, data.context});
  };
  const auto add_host = [&](const void* pointer, std::size_t bytes) {
    memory_.add({address_of(pointer), bytes, Kind::host, data.context});
  };
  // A graph's memory exists only while the graph runs. A pool outlives a context.
  const auto add_pooled = [&](const auto& p) {
    if (!may_be_captured) memory_.add({*p.dptr, p.bytesize});
  };
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
      return add_device(AUTOTUNE_PARAMETERS(cuMemAlloc_v2), Kind::device);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged:
      return add_device(AUTOTUNE_PARAMETERS(cuMemAllocManaged), Kind::managed);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2: {
      const auto& p = AUTOTUNE_PARAMETERS(cuMemAllocPitch_v2);
      return memory_.add({*p.dptr, *p.pPitch * p.Height, Kind::device, data.context});
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz:
      return add_pooled(AUTOTUNE_PARAMETERS(cuMemAllocAsync));
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz:
      return add_pooled(AUTOTUNE_PARAMETERS(cuMemAllocFromPoolAsync));
    case CUPTI_DRIVER_TRACE_CBID_cuMemMap: {
      const auto& p = AUTOTUNE_PARAMETERS(cuMemMap);
      mappings_[p.handle] = p.ptr;
      return memory_.add({p.ptr, p.size, shared_handles_.contains(p.handle) ? Kind::shared : Kind::device});
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc:
      return add_host(*AUTOTUNE_PARAMETERS(cuMemHostAlloc).pp, AUTOTUNE_PARAMETERS(cuMemHostAlloc).bytesize);
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2:
      return add_host(*AUTOTUNE_PARAMETERS(cuMemAllocHost_v2).pp,
                      AUTOTUNE_PARAMETERS(cuMemAllocHost_v2).bytesize);
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostRegister_v2:
      return add_host(AUTOTUNE_PARAMETERS(cuMemHostRegister_v2).p,
                      AUTOTUNE_PARAMETERS(cuMemHostRegister_v2).bytesize);
    default: return;
  }
}

void Inventory::note_release(CUpti_CallbackId id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2: return memory_.remove(AUTOTUNE_PARAMETERS(cuMemFree_v2).dptr);
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz:
      return memory_.remove(AUTOTUNE_PARAMETERS(cuMemFreeAsync).dptr);
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost:
      return memory_.remove(address_of(AUTOTUNE_PARAMETERS(cuMemFreeHost).p));
    case CUPTI_DRIVER_TRACE_CBID_cuMemHostUnregister:
      return memory_.remove(address_of(AUTOTUNE_PARAMETERS(cuMemHostUnregister).p));
    case CUPTI_DRIVER_TRACE_CBID_cuIpcCloseMemHandle:
      return memory_.remove(AUTOTUNE_PARAMETERS(cuIpcCloseMemHandle).dptr);
    case CUPTI_DRIVER_TRACE_CBID_cuMemUnmap:
      return memory_.remove(AUTOTUNE_PARAMETERS(cuMemUnmap).ptr, AUTOTUNE_PARAMETERS(cuMemUnmap).size);
    case CUPTI_DRIVER_TRACE_CBID_cuMemRelease:
      mappings_.erase(AUTOTUNE_PARAMETERS(cuMemRelease).handle);
      shared_handles_.erase(AUTOTUNE_PARAMETERS(cuMemRelease).handle);
      return;
    default: return;
  }
}

void Inventory::note_sharing(CUpti_CallbackId id, const void* parameters) {
  const auto share = [&](CUdeviceptr address) {
    if (Allocation* allocation = memory_.find(address)) allocation->kind = Kind::shared;
  };
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuIpcGetMemHandle: return share(AUTOTUNE_PARAMETERS(cuIpcGetMemHandle).dptr);
    case CUPTI_DRIVER_TRACE_CBID_cuMemPoolExportPointer:
      return share(AUTOTUNE_PARAMETERS(cuMemPoolExportPointer).ptr);
    case CUPTI_DRIVER_TRACE_CBID_cuIpcOpenMemHandle_v2:
      return memory_.add(shared_at(*AUTOTUNE_PARAMETERS(cuIpcOpenMemHandle_v2).pdptr));
    case CUPTI_DRIVER_TRACE_CBID_cuMemPoolImportPointer:
      return memory_.add(shared_at(*AUTOTUNE_PARAMETERS(cuMemPoolImportPointer).ptr_out));
    case CUPTI_DRIVER_TRACE_CBID_cuExternalMemoryGetMappedBuffer:
      return memory_.add(shared_at(*AUTOTUNE_PARAMETERS(cuExternalMemoryGetMappedBuffer).devPtr));
    case CUPTI_DRIVER_TRACE_CBID_cuMemImportFromShareableHandle:
      shared_handles_.insert(*AUTOTUNE_PARAMETERS(cuMemImportFromShareableHandle).handle);
      return;
    case CUPTI_DRIVER_TRACE_CBID_cuMemExportToShareableHandle: {
      const auto handle = AUTOTUNE_PARAMETERS(cuMemExportToShareableHandle).handle;
      shared_handles_.insert(handle);
      if (const auto mapped = mappings_.find(handle); mapped != mappings_.end()) share(mapped->second);
      return;
    }
    default: return;
  }
}

void Inventory::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  const std::scoped_lock lock(mutex_);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) contexts_.insert(data.context);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    contexts_.erase(data.context);
    memory_.remove_owned_by(data.context);
  }
  if (id != CUPTI_CBID_RESOURCE_MODULE_LOADED) return;
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  try {
    for (auto& [symbol, code] : kernels_in({module.pCubin, module.cubinSize}))
      kernels_.emplace(symbol, std::move(code));
  } catch (const BadInput&) {
    return;  // its kernels are skipped, with that reason
  }
}

std::vector<CUcontext> Inventory::contexts() const {
  const std::scoped_lock lock(mutex_);
  return {contexts_.begin(), contexts_.end()};
}

AddressMap Inventory::memory() const {
  const std::scoped_lock lock(mutex_);
  return memory_;
}

bool Inventory::has_surfaces() const {
  const std::scoped_lock lock(mutex_);
  return surfaces_ > 0;
}

std::vector<KernelCode> Inventory::code_of(std::string_view symbol) const {
  const std::scoped_lock lock(mutex_);
  std::vector<KernelCode> found;
  for (auto [kernel, end] = kernels_.equal_range(symbol); kernel != end; ++kernel)
    found.push_back(kernel->second);
  return found;
}

}  // namespace autotune::inject
