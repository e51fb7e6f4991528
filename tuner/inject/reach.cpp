#include "inject/reach.hpp"

#include <algorithm>
#include <cstring>

#include "inject/snapshot.hpp"
#include "observe/choice.hpp"
#include "support/text.hpp"

namespace autotune::inject {
namespace {

using Kind = Allocation::Kind;

int attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  AUTOTUNE_CALL_DRIVER(cuFuncGetAttribute, &value, which, function);
  return value;
}

/// Every aligned `Word` of the arguments.
template <class Word>
std::vector<Word> words_of(const std::vector<std::string_view>& arguments) {
  std::vector<Word> words;
  for (const std::string_view argument : arguments) {
    for (std::size_t at = 0; at + sizeof(Word) <= argument.size(); at += sizeof(Word))
      std::memcpy(&words.emplace_back(), argument.data() + at, sizeof(Word));
  }
  return words;
}

/// The variables of the kernel's module.
std::vector<Allocation> globals_of(CUfunction function, const std::vector<KernelCode>& candidates) {
  CUmodule module = nullptr;
  AUTOTUNE_CALL_DRIVER(cuFuncGetModule, &module, function);
  const auto get_global = AUTOTUNE_IMPORT(driver(), cuModuleGetGlobal_v2);
  std::string missing;
  for (const KernelCode& code : candidates) {
    std::vector<Allocation> globals;
    for (const std::string& name : *code.globals) {
      CUdeviceptr address = 0;
      std::size_t bytes = 0;
      if (get_global(&address, &bytes, module, name.c_str()) == CUDA_SUCCESS) {
        globals.push_back({address, bytes});
      } else {
        missing = name;
      }
    }
    if (globals.size() < code.globals->size()) continue;
    for (const std::string& name : *code.constants) {
      CUdeviceptr address = 0;
      std::size_t bytes = 0;
      if (get_global(&address, &bytes, module, name.c_str()) == CUDA_SUCCESS)
        globals.push_back({address, bytes});
    }
    return globals;
  }
  throw Refusal("the driver cannot find the variable {}, so it cannot be saved", missing);
}

/// Memory that came from no allocation call, such as another module's variable or a graph's.
void add_unlisted(AddressMap& memory, std::uint64_t address) {
  if (memory.find(address) != nullptr || facts_of(address).memory_type == 0) return;
  CUdeviceptr base = 0;
  std::size_t bytes = 0;
  if (AUTOTUNE_TRY_DRIVER(cuMemGetAddressRange_v2, &base, &bytes, address) == CUDA_SUCCESS)
    memory.add({base, bytes});
}

/// What an allocation is from where this context stands. A pool or a mapping does not say when it is made.
Kind kind_here(const Allocation& allocation, CUdevice device) {
  if (allocation.kind != Kind::device) return allocation.kind;
  const PointerFacts facts = facts_of(allocation.address);
  if (facts.is_managed != 0) return Kind::managed;
  if (facts.memory_type == CU_MEMORYTYPE_HOST) return Kind::host;
  return facts.device == device && facts.here != 0 ? Kind::device : Kind::peer;
}

}  // namespace

void require_replayable(const LaunchCall& call, CUfunction function, const Inventory& inventory) {
  if (call.is_cooperative) throw Refusal("it is a cooperative launch");
  if (call.has_clusters || attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) > 0)
    throw Refusal("its blocks communicate in clusters");
  if (const std::string name = lower_case(call.symbol);
      name.find("nccl") != std::string::npos || name.find("nvshmem") != std::string::npos)
    throw Refusal("it communicates with other GPUs");
  if (is_of_a_library(call.symbol) || !calling_library().empty())
    throw Refusal("it belongs to a library that chooses its own launches");
  if (inventory.has_surfaces()) throw Refusal("the program has surfaces, which cannot be saved");
  const std::vector<KernelCode> candidates = inventory.code_of(call.symbol);
  if (candidates.empty()) throw Refusal("its code could not be read");
  for (const KernelCode& code : candidates) {
    if (!code.lasting_call.empty()) throw Refusal("it calls {}, which cannot be undone", code.lasting_call);
  }
  // Where the GPU can use any host address, such a write would neither fault nor be undone.
  const bool reaches_host = device::attribute(cudaDevAttrPageableMemoryAccess) != 0;
  const auto positions = host_pointers(arguments_of(call, function), reaches_host);
  if (positions.empty()) return;
  if (reaches_host)
    throw Refusal("argument {} may hold a host address, which this GPU can write to", positions.front());
  throw Refusal("argument {} is likely a host pointer", positions.front());
}

std::vector<Allocation> memory_for(const LaunchCall& call, CUfunction function, const Inventory& inventory,
                                   cudaStream_t stream) {
  AddressMap memory = inventory.memory();
  std::vector<std::uint64_t> roots = words_of<std::uint64_t>(arguments_of(call, function));
  for (const std::uint64_t root : roots) add_unlisted(memory, root);
  for (const Allocation& global : globals_of(function, inventory.code_of(call.symbol))) {
    if (memory.find(global.address) == nullptr) memory.add(global);
    roots.push_back(global.address);
  }
  CUdevice device = 0;
  AUTOTUNE_CALL_DRIVER(cuCtxGetDevice, &device);
  std::vector<Allocation> all = memory.all();
  for (Allocation& allocation : all) allocation.kind = kind_here(allocation, device);

  MemoryToSave saved = memory_to_save(
      all, roots, [&](const Allocation& allocation) { return pointers_in(allocation, all, stream); });
  if (!saved.obstacle.empty()) throw Refusal("it may communicate, as it can reach {}", saved.obstacle);
  return std::move(saved.allocations);
}

Intercepted describe(const LaunchCall& call, CUfunction function, const Gpu& gpu) {
  Intercepted launch{gpu,
                     {attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
                      attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)},
                     call.shape};
  launch.resources.max_threads = attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  // Only whole arguments: half of a pointer, or a struct's padding, could pass for a size.
  for (const std::string_view argument : arguments_of(call, function)) {
    if (argument.size() == 4) launch.scalars.push_back(words_of<std::uint32_t>({argument}).front());
    if (argument.size() == 8) launch.scalars.push_back(words_of<std::int64_t>({argument}).front());
  }
  return launch;
}

}  // namespace autotune::inject
