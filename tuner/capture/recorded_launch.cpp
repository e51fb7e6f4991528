#include "capture/recorded_launch.hpp"

#include <memory>

#include <autotune/detail/driver.hpp>
#include "capture/capture_file.hpp"
#include "capture/cuda_program.hpp"
#include "capture/device_code.hpp"
#include "capture/launched_function.hpp"
#include "capture/relaxed_mode.hpp"

namespace autotune {
namespace {

using OwnedGraph = std::unique_ptr<CUgraph_st, decltype(&cuGraphDestroy)>;

OwnedGraph record_graph(const std::function<void(CUstream)>& launch) {
  CUstream stream = nullptr;
  AUTOTUNE_CALL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  const std::unique_ptr<CUstream_st, decltype(&cuStreamDestroy_v2)> owner(
      stream, AUTOTUNE_IMPORT(driver(), cuStreamDestroy_v2));
  AUTOTUNE_CALL_DRIVER(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  launch(stream);
  CUgraph graph = nullptr;
  AUTOTUNE_CALL_DRIVER(cuStreamEndCapture, stream, &graph);
  return {graph, AUTOTUNE_IMPORT(driver(), cuGraphDestroy)};
}

/// The call points into the graph.
inject::LaunchCall only_launch_in(CUgraph graph) {
  std::size_t count = 0;
  AUTOTUNE_CALL_DRIVER(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) AUTOTUNE_CALL_DRIVER(cuGraphGetNodes, graph, nodes.data(), &count);
  std::erase_if(nodes, [](CUgraphNode node) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    AUTOTUNE_CALL_DRIVER(cuGraphNodeGetType, node, &type);
    return type != CU_GRAPH_NODE_TYPE_KERNEL;
  });
  if (nodes.size() != 1)
    throw BadInput("the call launches {} kernels, and only one can be tuned", nodes.size());

  CUDA_KERNEL_NODE_PARAMS_v2 node{};
  CUkernelNodeAttrValue attribute{};
  AUTOTUNE_CALL_DRIVER(cuGraphKernelNodeGetParams_v2, nodes.front(), &node);
  AUTOTUNE_CALL_DRIVER(cuGraphKernelNodeGetAttribute, nodes.front(), CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                       &attribute);
  return {.handle = node.func != nullptr ? node.func : reinterpret_cast<CUfunction>(node.kern),
          .shape = {{node.gridDimX, node.gridDimY, node.gridDimZ},
                    {node.blockDimX, node.blockDimY, node.blockDimZ},
                    node.sharedMemBytes},
          .parameters = node.kernelParams,
          .extra = node.extra,
          .is_cooperative = attribute.cooperative != 0};
}

// An array may come from another library's stream. cuCtxSynchronize would wait for that too, but it would
// break any graph that is being recorded. Freeing memory waits as well, and breaks none.
void wait_for_device(CUstream callers_stream) {
  CUdeviceptr memory = 0;
  require_success(AUTOTUNE_TRY_DRIVER(cuStreamSynchronize, callers_stream),
                  "the earlier work of your stream");
  AUTOTUNE_CALL_DRIVER(cuMemAlloc_v2, &memory, 1);
  AUTOTUNE_CALL_DRIVER(cuMemFree_v2, memory);
}

}  // namespace

bool is_recording_graph(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return AUTOTUNE_TRY_DRIVER(cuStreamIsCapturing, stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

const GpuModel& current_gpu_model() {
  CUdevice device = 0;
  AUTOTUNE_CALL_DRIVER(cuCtxGetDevice, &device);
  return detail::Driver::instance().gpus().at(static_cast<std::size_t>(device));
}

void capture_recorded_launch(const LaunchToRecord& request, const std::filesystem::path& folder) {
  const RelaxedMode relaxed;
  const OwnedGraph graph = record_graph(request.launch);
  const inject::LaunchCall call = only_launch_in(graph.get());
  CUfunction function = inject::function_of(call);
  const char* symbol = nullptr;
  int shared_limit = 0;
  AUTOTUNE_CALL_DRIVER(cuFuncGetName, &symbol, function);
  AUTOTUNE_CALL_DRIVER(cuFuncGetAttribute, &shared_limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       function);

  ChunkStore store(folder);
  Capture capture{
      .folder = folder, .symbol = symbol, .gpu = current_gpu_model(), .function_shared_limit = shared_limit};
  for (const std::string_view image : request.code) capture.code.push_back(store.add(image));
  const std::vector<std::string_view> arguments = inject::arguments_of(call, function);
  CapturedLaunch& launch =
      capture.launches.emplace_back(CapturedLaunch{.shape = call.shape,
                                                   .is_cooperative = call.is_cooperative,
                                                   .arguments = {arguments.begin(), arguments.end()},
                                                   .array_types = request.array_types});
  wait_for_device(request.callers_stream);
  CudaProgram program;
  program.add_function_state(
      function, code_for(request.code, capture.gpu.compute_capability).variables_of(symbol), launch);
  MemoryCopier copier(program, store, launch);
  for (const std::uint64_t address : request.addresses_in_code) {
    if (const auto region = copier.include(address)) launch.regions[*region].is_pointed_to = true;
  }
  program.add_textures(copier, launch);
  copier.copy_inputs();
  write_description(capture, folder);
}

}  // namespace autotune
