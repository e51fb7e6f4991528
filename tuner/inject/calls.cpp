#include "inject/calls.hpp"

#include <execinfo.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <future>
#include <map>
#include <span>
#include <thread>

#include "inject/recorder.hpp"

namespace autotune::inject {
namespace {

Role role_of(std::string_view name) {
  static const std::map<std::string_view, Role> roles{
      {"cuLaunchKernel", Role::launch},
      {"cuLaunchKernelEx", Role::launch_ex},
      {"cuLaunchCooperativeKernel", Role::launch_cooperative},
      {"cuGraphLaunch", Role::launch_graph},
      {"cuStreamBeginCapture", Role::begin_capture},
      {"cuStreamBeginCaptureToGraph", Role::begin_capture},
      {"cuStreamEndCapture", Role::end_capture},
      {"cuLibraryLoadData", Role::load_library},
      {"cuModuleLoadData", Role::load_module},
      {"cuModuleLoadDataEx", Role::load_module},
      {"cuModuleLoadFatBinary", Role::load_module},
      {"cuCtxSynchronize", Role::wait},
      {"cuStreamSynchronize", Role::wait},
      {"cuEventSynchronize", Role::wait},
      {"cuMemcpyDtoH", Role::wait},
      {"cudaLaunchKernel", Role::runtime_launch},
      {"__cudaLaunchKernel", Role::runtime_launch},
      {"cudaLaunchCooperativeKernel", Role::runtime_launch},
      {"cudaLaunchKernelExC", Role::runtime_launch_ex},
  };
  const auto found = roles.find(name.substr(0, name.find('_', 2)));
  return found == roles.end() ? Role::none : found->second;
}

template <class T>
Shape shape_in(const T& p) {
  return {{p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes};
}

Shape shape_in(dim3 grid, dim3 block, std::size_t shared_bytes) {
  return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, static_cast<std::int64_t>(shared_bytes)};
}

LaunchCall launch_of(const cuLaunchKernelEx_params& p) {
  LaunchCall call{p.f, {}, {}, p.kernelParams, p.extra};
  if (p.config == nullptr) return call;
  call.shape = shape_in(*p.config);
  for (const CUlaunchAttribute& attribute :
       std::span(p.config->attrs, p.config->attrs != nullptr ? p.config->numAttrs : 0)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      call.is_cooperative = attribute.value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) call.has_clusters = true;
  }
  return call;
}

LaunchCall launch_of(Role role, const void* parameters) {
  if (role == Role::launch) {
    const auto& p = *static_cast<const cuLaunchKernel_params*>(parameters);
    return {p.f, {}, shape_in(p), p.kernelParams, p.extra};
  }
  if (role == Role::launch_cooperative) {
    const auto& p = *static_cast<const cuLaunchCooperativeKernel_params*>(parameters);
    return {p.f, {}, shape_in(p), p.kernelParams, nullptr, true};
  }
  if (role == Role::launch_ex) return launch_of(*static_cast<const cuLaunchKernelEx_params*>(parameters));
  if (role == Role::runtime_launch) {
    const auto& p = *static_cast<const cudaLaunchKernel_v7000_params*>(parameters);
    return {nullptr, {}, shape_in(p.gridDim, p.blockDim, p.sharedMem)};
  }
  const cudaLaunchConfig_t* config =
      static_cast<const cudaLaunchKernelExC_v11060_params*>(parameters)->config;
  return {
      nullptr,
      {},
      config != nullptr ? shape_in(config->gridDim, config->blockDim, config->dynamicSmemBytes) : Shape{}};
}

/// The arguments of a launch that passes them as one buffer.
std::string_view packed_arguments(void** extra) {
  const char* buffer = nullptr;
  std::size_t bytes = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = *static_cast<const std::size_t*>(extra[1]);
  }
  return buffer != nullptr ? std::string_view(buffer, bytes) : std::string_view();
}

/// Its functions are looked up by the thread that makes it: a launch from a library's constructor holds the
/// lock that dlsym needs.
struct Loader {
  decltype(&cuCtxSetCurrent) set_context = AUTOTUNE_IMPORT(driver(), cuCtxSetCurrent);
  decltype(&cuKernelGetFunction) from_kernel = AUTOTUNE_IMPORT(driver(), cuKernelGetFunction);
  decltype(&cuFuncLoad) load_code = AUTOTUNE_IMPORT(driver(), cuFuncLoad);

  [[nodiscard]] CUfunction load(CUfunction handle) const {
    CUfunction function = nullptr;
    if (from_kernel(&function, reinterpret_cast<CUkernel>(handle)) != CUDA_SUCCESS) function = handle;
    return function != nullptr && load_code(function) == CUDA_SUCCESS ? function : nullptr;
  }
};

bool is_readable(std::uint64_t address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};  // NOLINT(performance-no-int-to-ptr)
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace

std::vector<Role> roles_in(CUpti_CallbackDomain domain) {
  constexpr CUpti_CallbackId more_than_there_are = 2048;
  const auto get_name = AUTOTUNE_IMPORT(cupti(), cuptiGetCallbackName);
  std::vector<Role> roles(more_than_there_are);
  for (CUpti_CallbackId id = 1; id < roles.size(); ++id) {
    const char* name = nullptr;
    if (get_name(domain, id, &name) == CUPTI_SUCCESS && name != nullptr) roles[id] = role_of(name);
  }
  return roles;
}

LaunchCall launch_of(Role role, const CUpti_CallbackData& data) {
  LaunchCall call = launch_of(role, data.functionParams);
  call.symbol = data.symbolName != nullptr ? data.symbolName : "(a kernel that did not load)";
  return call;
}

CUfunction function_of(const LaunchCall& call) { return Loader().load(call.handle); }

void load_aside(const LaunchCall& call, Seconds patience) {
  CUcontext context = nullptr;
  AUTOTUNE_CALL_DRIVER(cuCtxGetCurrent, &context);
  std::packaged_task<void()> task([loader = Loader(), context, handle = call.handle] {
    const OwnCalls own;
    if (loader.set_context(context) == CUDA_SUCCESS) (void)loader.load(handle);
  });
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  (void)done.wait_for(patience);
}

std::vector<std::string_view> arguments_of(const LaunchCall& call, CUfunction function) {
  const std::string_view packed = packed_arguments(call.extra);
  const auto describe = AUTOTUNE_IMPORT(driver(), cuFuncGetParamInfo);
  std::vector<std::string_view> arguments;
  std::size_t offset = 0;
  for (std::size_t bytes = 0; describe(function, arguments.size(), &offset, &bytes) == CUDA_SUCCESS;) {
    const void* own = call.parameters != nullptr ? call.parameters[arguments.size()] : nullptr;
    arguments.push_back(own != nullptr ? std::string_view(static_cast<const char*>(own), bytes)
                                       : packed.substr(std::min(offset, packed.size()), bytes));
  }
  return arguments;
}

std::string_view calling_library() {
  std::array<void*, 32> frames{};
  for (const void* frame :
       std::span(frames).first(static_cast<std::size_t>(backtrace(frames.data(), frames.size())))) {
    Dl_info where{};
    if (dladdr(frame, &where) == 0 || where.dli_fname == nullptr) continue;
    const std::string_view path = where.dli_fname;
    for (const std::string_view library :
         {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse", "libnccl"}) {
      if (path.substr(path.rfind('/') + 1).starts_with(library)) return library;
    }
  }
  return {};
}

PointerFacts facts_of(std::uint64_t address) {
  PointerFacts facts;
  std::array which{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, 4> answers{&facts.memory_type, &facts.is_managed, &facts.device, &facts.here};
  (void)AUTOTUNE_TRY_DRIVER(cuPointerGetAttributes, which.size(), which.data(), answers.data(), address);
  return facts;
}

std::vector<std::size_t> host_pointers(const std::vector<std::string_view>& arguments, bool into_structs) {
  constexpr std::uint64_t beyond_most_sizes = std::uint64_t{1} << 32U;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::uint64_t value = 0;
    if (arguments[i].size() != sizeof value && !into_structs) continue;
    for (std::size_t at = 0; at + sizeof value <= arguments[i].size(); at += sizeof value) {
      std::memcpy(&value, arguments[i].data() + at, sizeof value);
      // The end of a range is just past its allocation.
      if (value <= beyond_most_sizes || facts_of(value).memory_type != 0 ||
          facts_of(value - 1).memory_type != 0 || !is_readable(value))
        continue;
      positions.push_back(i + 1);
      break;
    }
  }
  return positions;
}

}  // namespace autotune::inject
