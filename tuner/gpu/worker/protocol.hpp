// The messages between a supervisor and its worker. A request is [WorkerRequest, arguments...]. The worker
// answers with any number of `running` and `item` replies, and then with one of the others.
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "core/gpu_wire.hpp"

namespace autotune {

enum class WorkerRequest : std::uint8_t {
  identify,
  open,
  load,
  resources,
  blocks_per_sm,
  suggested_block,
  prepare,
  check_drift,
  copy_bandwidth,
  is_contended,
  screen,
  sample,
  count,
  release,  // The answer says whether the worker now waits for another supervisor, with only its context.
};

enum class Reply : std::uint8_t {
  running,  // A kernel is about to run. The value is the seconds that it should take.
  item,     // The value is one Outcome of a `screen`.
  done,
  fault,            // A kernel destroyed the context.
  addresses_taken,  // Only a new worker can hold the workload.
  refusal,
  bad_input,
  unavailable,
};

namespace detail {
AUTOTUNE_WIRE(GpuModel, v.name, v.compute_capability, v.sm_count)
}
AUTOTUNE_WIRE(Gpu, v.model, v.max_threads_per_sm, v.registers_per_sm, v.shared_bytes_per_sm,
              v.reserved_shared_bytes, v.uuid, v.driver, v.addresses_host_memory, v.shares_host_memory)
AUTOTUNE_WIRE(GpuSession, v.gpu, v.timer, v.free_bytes, v.warnings)
AUTOTUNE_WIRE(KernelImage, v.cubin, v.entry, v.symbols)
AUTOTUNE_WIRE(PackedArgument::Reference, v.at, v.buffer, v.offset, v.kind)
AUTOTUNE_WIRE(PackedArgument, v.bytes, v.references)
AUTOTUNE_WIRE(KernelCall, v.kernel, v.grid, v.block, v.shared_bytes, v.carveout, v.cooperative, v.parameters,
              v.counts, v.cluster)
AUTOTUNE_WIRE(FileSpan, v.file, v.offset, v.bytes)
AUTOTUNE_WIRE(ArrayShape, v.width, v.height, v.depth, v.format, v.channels, v.flags)
AUTOTUNE_WIRE(TextureObject, v.handle, v.is_surface, v.buffer, v.offset, v.resource, v.sampler, v.view)
AUTOTUNE_WIRE(CapturedMemory, v.address, v.keeps_address, v.guard_bytes, v.result)
AUTOTUNE_WIRE(Data, v.kind, v.bits, v.low, v.high, v.file, v.recorded)
AUTOTUNE_WIRE(Check, v.rtol, v.atol, v.expect, v.by_sum, v.is_exact, v.follows_spread, v.is_unordered)
AUTOTUNE_WIRE(FieldPlace, v.array, v.offset)
AUTOTUNE_WIRE(TextureSettings, v.interpolates, v.has_normalized_coordinates, v.reads_normalized_floats,
              v.address_mode, v.has_surface)
AUTOTUNE_WIRE(Buffer, v.name, v.element, v.access, v.data, v.check, v.is_symbol, v.captured, v.lanes,
              v.struct_bytes, v.field, v.texture, v.array, v.misalignment)
AUTOTUNE_WIRE(TestData, v.kind, v.spike_at)
AUTOTUNE_WIRE(Workload, v.buffers, v.seed, v.baseline, v.is_probe, v.data, v.textures, v.is_captured)
AUTOTUNE_WIRE(TimingMethod, v.cache, v.restore_each_launch)
AUTOTUNE_WIRE(WrittenRange, v.lowest, v.highest)
AUTOTUNE_WIRE(Outcome, v.status, v.reason, v.samples_us, v.written)
AUTOTUNE_WIRE(Stall, v.reason, v.share)
AUTOTUNE_WIRE(Counters, v.achieved_occupancy, v.dram_gb_per_s, v.dram_share, v.l2_gb_per_s, v.l2_share,
              v.sm_share, v.stalls)

}  // namespace autotune
