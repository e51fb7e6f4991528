#include "capture/run/cuda_calls.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <span>
#include <tuple>

namespace autotune::inject {
namespace {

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
  call.stream = p.config->hStream;
  for (const CUlaunchAttribute& attribute :
       std::span(p.config->attrs, p.config->attrs != nullptr ? p.config->numAttrs : 0)) {
    constexpr std::array harmless{CU_LAUNCH_ATTRIBUTE_IGNORE, CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                  CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT};
    call.has_other_attributes = call.has_other_attributes || std::ranges::count(harmless, attribute.id) == 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      call.is_cooperative = attribute.value.cooperative != 0;
    if (const auto& [x, y, z] = attribute.value.clusterDim;
        attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      call.cluster = {std::max(x, 1U), std::max(y, 1U), std::max(z, 1U)};
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
      call.carveout = static_cast<int>(attribute.value.sharedMemCarveout);
  }
  return call;
}

LaunchCall launch_of(Role role, const void* parameters) {
  if (role == Role::launch) {
    const auto& p = *static_cast<const cuLaunchKernel_params*>(parameters);
    return {.handle = p.f,
            .shape = shape_in(p),
            .parameters = p.kernelParams,
            .extra = p.extra,
            .stream = p.hStream};
  }
  if (role == Role::launch_cooperative) {
    const auto& p = *static_cast<const cuLaunchCooperativeKernel_params*>(parameters);
    return {.handle = p.f,
            .shape = shape_in(p),
            .parameters = p.kernelParams,
            .is_cooperative = true,
            .stream = p.hStream};
  }
  if (role == Role::launch_graph)
    return {.stream = static_cast<const cuGraphLaunch_params*>(parameters)->hStream};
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

}  // namespace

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
      {"cuLibraryLoadFromFile", Role::load_library_file},
      {"cuModuleLoad", Role::load_module_file},
      {"cuLibraryGetModule", Role::get_library_module},
      {"cuKernelGetFunction", Role::get_kernel_function},
      {"cuDevicePrimaryCtxRetain", Role::make_context},
      {"cuCtxCreate", Role::make_context},
      {"cuFuncSetAttribute", Role::change_function},
      {"cuKernelSetAttribute", Role::change_function},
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

LaunchCall launch_of(Role role, const CUpti_CallbackData& data) {
  LaunchCall call = data.functionParams != nullptr ? launch_of(role, data.functionParams) : LaunchCall{};
  if (role != Role::launch_graph)
    call.symbol = data.symbolName != nullptr ? data.symbolName : "(a kernel that did not load)";
  // A program that is compiled with `--default-stream per-thread` calls functions with this suffix.
  if (call.stream == nullptr && data.functionName != nullptr &&
      std::string_view(data.functionName).ends_with("_ptsz"))
    call.stream = CU_STREAM_PER_THREAD;
  return call;
}

void overwrite_launch(Role role, const void* parameters, CUfunction function, const Shape& shape,
                      CUlaunchConfig& config) {
  const auto set_shape = [&](auto& target) {
    std::tie(target.gridDimX, target.gridDimY, target.gridDimZ) =
        std::tuple(shape.grid.x, shape.grid.y, shape.grid.z);
    std::tie(target.blockDimX, target.blockDimY, target.blockDimZ) =
        std::tuple(shape.block.x, shape.block.y, shape.block.z);
  };
  if (role == Role::launch) {
    auto& call = *static_cast<cuLaunchKernel_params*>(const_cast<void*>(parameters));
    call.f = function;
    return set_shape(call);
  }
  // The program's own config may be constant, or may be used again, so the call gets a copy.
  auto& call = *static_cast<cuLaunchKernelEx_params*>(const_cast<void*>(parameters));
  config = *call.config;
  set_shape(config);
  call.config = &config;
  call.f = function;
}

std::optional<LoadCall> load_of(Role role, const void* parameters) {
  const auto place = [](auto* handle) { return reinterpret_cast<const void* const*>(handle); };
  switch (role) {
    case Role::load_library: {
      const auto& p = *static_cast<const cuLibraryLoadData_params*>(parameters);
      return LoadCall{.handle = place(p.library), .image = p.code};
    }
    case Role::load_module: {
      const auto& p = *static_cast<const cuModuleLoadData_params*>(parameters);
      return LoadCall{.handle = place(p.module), .image = p.image};
    }
    case Role::load_library_file: {
      const auto& p = *static_cast<const cuLibraryLoadFromFile_params*>(parameters);
      return LoadCall{.handle = place(p.library), .file = p.fileName};
    }
    case Role::load_module_file: {
      const auto& p = *static_cast<const cuModuleLoad_params*>(parameters);
      return LoadCall{.handle = place(p.module), .file = p.fname};
    }
    case Role::get_library_module: {
      const auto& p = *static_cast<const cuLibraryGetModule_params*>(parameters);
      return LoadCall{.handle = place(p.pMod), .library = p.library};
    }
    case Role::get_kernel_function: {
      const auto& p = *static_cast<const cuKernelGetFunction_params*>(parameters);
      return LoadCall{.handle = place(p.pFunc), .kernel = p.kernel};
    }
    default: return std::nullopt;
  }
}

std::vector<std::string_view> argument_bytes(const LaunchCall& call,
                                             const std::vector<ArgumentPlace>& places) {
  const std::string_view packed = packed_arguments(call.extra);
  std::vector<std::string_view> arguments;
  for (const auto& [offset, bytes] : places) {
    const void* own = call.parameters != nullptr ? call.parameters[arguments.size()] : nullptr;
    arguments.push_back(own != nullptr ? std::string_view(static_cast<const char*>(own), bytes)
                                       : packed.substr(std::min(offset, packed.size()), bytes));
  }
  return arguments;
}

std::vector<std::size_t> arguments_holding(const std::vector<std::string_view>& arguments,
                                           const std::function<bool(std::uint64_t)>& is_wanted) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::uint64_t value = 0;
    if (arguments[i].size() == sizeof value) std::memcpy(&value, arguments[i].data(), sizeof value);
    if (value > UINT32_MAX && is_wanted(value)) positions.push_back(i + 1);
  }
  return positions;
}

bool is_inspected(std::uint64_t number) { return number <= 64 || std::has_single_bit(number); }

}  // namespace autotune::inject
