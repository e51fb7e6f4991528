#include "inject/overwrite_check.hpp"

#include <future>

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

// The module and the stream are never released, since that could wait for the program's own work.
bool run_check(CUcontext context) {
  const OwnCalls own;
  CUmodule module = nullptr;
  CUfunction given = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr variable = 0;
  AUTOTUNE_CALL_DRIVER(cuCtxSetCurrent, context);
  AUTOTUNE_CALL_DRIVER(cuModuleLoadData, &module, check_ptx);
  AUTOTUNE_CALL_DRIVER(cuModuleGetFunction, &given, module, "autotune_check_given");
  AUTOTUNE_CALL_DRIVER(cuModuleGetFunction, &swapped_function, module, "autotune_check_swapped");
  AUTOTUNE_CALL_DRIVER(cuModuleGetGlobal_v2, &variable, nullptr, module, "autotune_check_sum");
  AUTOTUNE_CALL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  AUTOTUNE_CALL_DRIVER(cuLaunchKernel, given, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream, nullptr, 0};
  AUTOTUNE_CALL_DRIVER(cuLaunchKernelEx, &config, given, nullptr, nullptr);
  unsigned sum = 0;
  AUTOTUNE_CALL_DRIVER(cuMemcpyDtoHAsync_v2, &sum, variable, sizeof sum, stream);
  AUTOTUNE_CALL_DRIVER(cuStreamSynchronize, stream);
  return sum == 2 * sum_of_one_launch;
}

}  // namespace

// It runs on a thread of its own, since the caller is inside a callback, where CUPTI may make no others.
bool can_overwrite_launches(CUcontext context) {
  return std::async(std::launch::async, run_check, context).get();
}

void overwrite_own_launch(Role role, const void* parameters) {
  static thread_local CUlaunchConfig config;
  if (swapped_function != nullptr)
    overwrite_launch(role, parameters, swapped_function, swapped_shape, config);
}

}  // namespace autotune::inject
