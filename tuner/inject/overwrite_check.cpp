#include "inject/overwrite_check.hpp"

#include <future>
#include <thread>

#include "inject/recorder.hpp"

namespace autotune::inject {
namespace {

/// The second kernel adds 1000 * gridDim.x + blockDim.x to the variable, from each of its threads.
constexpr const char* check_ptx = R"(
.version 6.3
.target sm_75
.address_size 64
.visible .global .u32 autotune_check_sum;
.visible .entry autotune_check_given() { ret; }
.visible .entry autotune_check_swapped() {
  .reg .u32 blocks, threads, term;
  mov.u32 blocks, %nctaid.x;
  mov.u32 threads, %ntid.x;
  mad.lo.u32 term, blocks, 1000, threads;
  red.global.add.u32 [autotune_check_sum], term;
  ret;
})";
constexpr Shape swapped_shape{{2}, {3}};
constexpr unsigned sum_of_one_launch = 6 * 2003;

thread_local CUfunction swapped_function = nullptr;

}  // namespace

// The module and the stream are never released, since that could wait for the program's own work.
bool can_overwrite_launches(CUcontext context) {
  CUmodule module = nullptr;
  CUfunction given = nullptr;
  CUfunction swapped = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr variable = 0;
  AUTOTUNE_CALL_DRIVER(cuModuleLoadData, &module, check_ptx);
  AUTOTUNE_CALL_DRIVER(cuModuleGetFunction, &given, module, "autotune_check_given");
  AUTOTUNE_CALL_DRIVER(cuModuleGetFunction, &swapped, module, "autotune_check_swapped");
  for (CUfunction function : {given, swapped}) AUTOTUNE_CALL_DRIVER(cuFuncLoad, function);
  AUTOTUNE_CALL_DRIVER(cuModuleGetGlobal_v2, &variable, nullptr, module, "autotune_check_sum");
  AUTOTUNE_CALL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);

  // CUPTI makes no callback inside another, so a thread of its own launches. That thread must not look up a
  // symbol, because this one may hold the loader's lock, as it does in a plugin's constructor.
  const auto set_context = AUTOTUNE_IMPORT(driver(), cuCtxSetCurrent);
  const auto launch = AUTOTUNE_IMPORT(driver(), cuLaunchKernel);
  const auto launch_ex = AUTOTUNE_IMPORT(driver(), cuLaunchKernelEx);
  std::packaged_task launch_both([=] {
    const OwnCalls own;
    swapped_function = swapped;
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream, nullptr, 0};
    return set_context(context) == CUDA_SUCCESS &&
           launch(given, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr) == CUDA_SUCCESS &&
           launch_ex(&config, given, nullptr, nullptr) == CUDA_SUCCESS;
  });
  std::future<bool> has_launched = launch_both.get_future();
  std::thread(std::move(launch_both)).detach();
  if (has_launched.wait_for(std::chrono::seconds(5)) != std::future_status::ready || !has_launched.get())
    return false;

  unsigned sum = 0;
  AUTOTUNE_CALL_DRIVER(cuMemcpyDtoHAsync_v2, &sum, variable, sizeof sum, stream);
  AUTOTUNE_CALL_DRIVER(cuStreamSynchronize, stream);
  return sum == 2 * sum_of_one_launch;
}

void overwrite_own_launch(Role role, const void* parameters) {
  static thread_local CUlaunchConfig config;
  if (swapped_function != nullptr)
    overwrite_launch(role, parameters, swapped_function, swapped_shape, config);
}

}  // namespace autotune::inject
