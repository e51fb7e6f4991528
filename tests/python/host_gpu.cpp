// A libcuda.so.1 and a libcupti whose GPU is the heap. It is just enough for cuda.core, Numba and autotune's
// own libraries to load code, allocate, launch and record graphs. No kernel runs: each launch that would is
// added to the file $FAKE_LAUNCHES as "NAME GRID BLOCK". It is not thread-safe.
#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "analysis/elf.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, performance-no-int-to-ptr)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)

/// A library and a module are the same thing here, and so are a kernel and a function.
struct CUlib_st {
  std::string cubin;
};

struct CUfunc_st {
  CUlibrary library;
  std::string name;
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> parameters;  // the offset and the size of each
};

/// A graph has one node, which is the graph itself.
struct CUgraph_st {
  CUDA_KERNEL_NODE_PARAMS node{};
  std::deque<std::string> arguments;
  std::vector<void*> pointers;
};

namespace {

std::map<CUdeviceptr, std::size_t> allocations;
std::map<CUstream, CUgraph> recordings;
const auto the_context = reinterpret_cast<CUcontext>(0x1000);

struct {
  CUpti_CallbackFunc callback = nullptr;
  void* user = nullptr;
  CUpti_BuffersCallbackRequestFunc lend_buffer = nullptr;
  CUpti_BuffersCallbackCompleteFunc return_buffer = nullptr;
  bool is_recording = false;
  std::vector<CUpti_ActivityKernel9> records;
} cupti;

constexpr std::array callback_names{"", "cuLaunchKernel", "cuLibraryLoadData"};

/// Runs `call` between CUPTI's two callbacks.
template <class Call>
CUresult reported(CUpti_CallbackId id, const void* parameters, const char* symbol, Call call) {
  static std::uint32_t calls = 0;
  CUresult status = CUDA_SUCCESS;
  CUpti_CallbackData data{.functionParams = parameters, .functionReturnValue = &status, .symbolName = symbol};
  data.correlationId = ++calls;
  if (cupti.callback != nullptr) cupti.callback(cupti.user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  call();
  data.callbackSite = CUPTI_API_EXIT;
  if (cupti.callback != nullptr) cupti.callback(cupti.user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return status;
}

void run(const cuLaunchKernel_params& p) {
  if (const auto recording = recordings.find(p.hStream); recording != recordings.end()) {
    CUgraph_st& graph = *recording->second;
    for (const auto& [index, place] : p.f->parameters) {
      const auto* bytes = static_cast<const char*>(p.kernelParams[index]);
      graph.pointers.push_back(graph.arguments.emplace_back(bytes, place.second).data());
    }
    graph.node = {p.f,         p.gridDimX,  p.gridDimY,       p.gridDimZ,           p.blockDimX,
                  p.blockDimY, p.blockDimZ, p.sharedMemBytes, graph.pointers.data()};
    return;
  }
  std::ofstream(std::getenv("FAKE_LAUNCHES"), std::ios::app)
      << p.f->name << ' ' << p.gridDimX << ' ' << p.blockDimX << '\n';
  if (!cupti.is_recording) return;
  CUpti_ActivityKernel9& record = cupti.records.emplace_back();
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = p.f->name.c_str();
  record.start = 1;
  record.end = 1 + 1000 * p.gridDimX;
  record.gridX = static_cast<int>(p.gridDimX);
  record.blockX = static_cast<int>(p.blockDimX);
  record.gridY = record.gridZ = record.blockY = record.blockZ = 1;
}

std::string contents_of(const char* path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

/// PTX goes through $CUDA_HOME's ptxas, in the current folder. The result is empty if that fails.
std::string machine_code_of(const void* code) {
  const auto* text = static_cast<const char*>(code);
  if (std::strncmp(text, ELFMAG, SELFMAG) == 0)
    return {text, autotune::cubin_size(*static_cast<const Elf64_Ehdr*>(code))};
  std::ofstream("jit.ptx") << text;
  // NOLINTNEXTLINE(cert-env33-c, bugprone-command-processor): the command is constant
  const int status = std::system("\"$CUDA_HOME/bin/ptxas\" -arch=sm_90 jit.ptx -o jit.cubin 2>/dev/null");
  return status == 0 ? contents_of("jit.cubin") : "";
}

template <class T, class Value>
CUresult answer(T* place, Value value) {
  *place = (T)value;  // NOLINT(google-readability-casting): handles and integers alike
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuGetProcAddress(const char* name, void** address, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  static void* const self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  *address = dlsym(self, (std::string(name) + "_v2").c_str());
  if (*address == nullptr) *address = dlsym(self, name);
  if (*address == nullptr) answer(address, +[] { return CUDA_ERROR_NOT_SUPPORTED; });
  return CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult, const char** text) { return answer(text, "CUDA_ERROR_FAKE"); }
CUresult cuGetErrorString(CUresult, const char** text) { return answer(text, "the fake driver refuses"); }
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }

CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice) { return answer(uuid, CUuuid{}); }
CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::strncpy(name, "NVIDIA H100 80GB HBM3", length);
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  if (which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return answer(value, 132);
  return answer(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return answer(context, the_context); }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, the_context); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuCtxRecordEvent(CUcontext, CUevent) { return CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  answer(address, std::aligned_alloc(512, bytes / 512 * 512 + 1024));
  allocations[*address] = bytes;
  return CUDA_SUCCESS;
}
CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) { return answer(free, *total = 1ULL << 36U); }
CUresult cuMemFree(CUdeviceptr address) {
  allocations.erase(address);
  std::free(reinterpret_cast<void*>(address));  // NOLINT(cppcoreguidelines-no-malloc)
  return CUDA_SUCCESS;
}
CUresult cuMemGetAddressRange(CUdeviceptr* base, std::size_t* bytes, CUdeviceptr address) {
  const auto above = allocations.upper_bound(address);
  if (above == allocations.begin()) return CUDA_ERROR_NOT_FOUND;
  const auto& [start, size] = *std::prev(above);
  if (address - start >= size) return CUDA_ERROR_NOT_FOUND;
  *base = start;
  *bytes = size;
  return CUDA_SUCCESS;
}
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute, CUdeviceptr) {
  return answer(static_cast<int*>(value), 0);
}
CUresult cuPointerGetAttributes(unsigned, CUpointer_attribute*, void**, CUdeviceptr) { return CUDA_SUCCESS; }
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes);
  return CUDA_SUCCESS;
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  return cuMemcpy(to, reinterpret_cast<CUdeviceptr>(from), bytes);
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  const cuLibraryLoadData_params parameters{library, code};
  return reported(2, &parameters, nullptr, [&] { *library = new CUlib_st{machine_code_of(code)}; });
}
CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option*, void**, unsigned,
                               CUlibraryOption*, void**, unsigned) {
  return answer(library, new CUlib_st{machine_code_of(contents_of(path).c_str())});
}
CUresult cuModuleLoadData(CUmodule* module, const void* code) {
  std::string cubin = machine_code_of(code);
  return cubin.empty() ? CUDA_ERROR_INVALID_PTX : answer(module, new CUlib_st{std::move(cubin)});
}
CUresult cuModuleUnload(CUmodule module) {
  delete reinterpret_cast<CUlibrary>(module);
  return CUDA_SUCCESS;
}
CUresult cuLibraryUnload(CUlibrary) { return CUDA_SUCCESS; }
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  constexpr int parameter_record = 0x17;
  auto* function = new CUfunc_st{library, name};
  autotune::Elf(library->cubin)
      .each_record(".nv.info." + function->name, [&](int kind, int, std::string_view record) {
        if (kind != parameter_record) return;
        const auto [index, offset] = autotune::read_at<std::array<std::uint16_t, 2>>(record, 4);
        function->parameters[index] = {offset, autotune::read_at<std::uint32_t>(record, 8) >> 18U};
      });
  return answer(kernel, function);
}
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) { return answer(function, kernel); }
CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return answer(library, reinterpret_cast<CUfunction>(kernel)->library);
}
CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return cuFuncGetName(name, reinterpret_cast<CUfunction>(kernel));
}
CUresult cuKernelGetAttribute(int* value, CUfunction_attribute, CUkernel, CUdevice) {
  return answer(value, 0);
}
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return answer(name, function->name.c_str());
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) { return answer(module, function->library); }
CUresult cuFuncLoad(CUfunction) { return CUDA_SUCCESS; }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  return answer(value, which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? 48 * 1024 : -1);
}
CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset, std::size_t* bytes) {
  if (!function->parameters.contains(index)) return CUDA_ERROR_INVALID_VALUE;
  std::tie(*offset, *bytes) = function->parameters[index];
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared_bytes, CUstream stream, void** arguments, void**) {
  const cuLaunchKernel_params parameters{f, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments};
  return reported(1, &parameters, f->name.c_str(), [&] { run(parameters); });
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* c, CUfunction f, void** arguments, void** extra) {
  return cuLaunchKernel(f, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY, c->blockDimZ,
                        c->sharedMemBytes, c->hStream, arguments, extra);
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  static std::uintptr_t next = 0x2000;
  return answer(stream, ++next);
}
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream stream) {
  return recordings.contains(stream) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) { return cuStreamSynchronize(stream); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return answer(status, recordings.count(stream));
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return answer(&recordings[stream], new CUgraph_st);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return answer(graph, recordings.extract(stream).mapped());
}
CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  if (nodes != nullptr) answer(nodes, graph);
  return answer(count, graph->node.func != nullptr);
}
CUresult cuGraphNodeGetType(CUgraphNode, CUgraphNodeType* type) {
  return answer(type, CU_GRAPH_NODE_TYPE_KERNEL);
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return answer(parameters, reinterpret_cast<CUgraph>(node)->node);
}
CUresult cuGraphKernelNodeGetAttribute(CUgraphNode, CUkernelNodeAttrID, CUkernelNodeAttrValue*) {
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) { return answer(event, the_context); }
CUresult cuEventRecord(CUevent, CUstream) { return CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }

// It has no variables, arrays or textures.
CUresult cuModuleGetGlobal(CUdeviceptr*, std::size_t*, CUmodule, const char*) { return CUDA_ERROR_NOT_FOUND; }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D*) { return CUDA_ERROR_NOT_FOUND; }
CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR*, CUarray) { return CUDA_ERROR_NOT_FOUND; }
CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC*, CUtexObject) { return CUDA_ERROR_NOT_FOUND; }
CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC*, CUtexObject) { return CUDA_ERROR_NOT_FOUND; }
CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC*, CUtexObject) {
  return CUDA_ERROR_NOT_FOUND;
}
CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC*, CUsurfObject) { return CUDA_ERROR_NOT_FOUND; }

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user) {
  if (cupti.callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  cupti.callback = callback;
  cupti.user = user;
  answer(handle, &cupti);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  cupti.callback = nullptr;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(std::uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain,
                                CUpti_CallbackId) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableDomain(std::uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= callback_names.size())
    return CUPTI_ERROR_INVALID_PARAMETER;
  *name = callback_names.at(id);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend,
                                           CUpti_BuffersCallbackCompleteFunc take) {
  cupti.lend_buffer = lend;
  cupti.return_buffer = take;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind) {
  cupti.is_recording = true;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind) {
  cupti.is_recording = false;
  return CUPTI_SUCCESS;
}
// The recorder's own thread flushes too, so only the last, forced flush hands the records over.
CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  if (flags == 0 || cupti.records.empty()) return CUPTI_SUCCESS;
  std::uint8_t* buffer = nullptr;
  std::size_t size = 0;
  std::size_t most = 0;
  cupti.lend_buffer(&buffer, &size, &most);
  const auto records = std::exchange(cupti.records, {});
  std::memcpy(buffer, records.data(), records.size() * sizeof records.front());
  cupti.return_buffer(the_context, 0, buffer, size, records.size() * sizeof records.front());
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + sizeof(CUpti_ActivityKernel9);
  answer(record, next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
// NOLINTEND(readability-identifier-naming, readability-named-parameter, performance-no-int-to-ptr)
