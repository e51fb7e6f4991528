#include "capture/launched_function.hpp"

#include "capture/driver.hpp"

namespace autotune::inject {

CUfunction function_of(const LaunchCall& call) {
  CUfunction function = nullptr;
  if (AUTOTUNE_TRY_DRIVER(cuKernelGetFunction, &function, reinterpret_cast<CUkernel>(call.handle)) !=
      CUDA_SUCCESS)
    function = call.handle;
  return function != nullptr && AUTOTUNE_TRY_DRIVER(cuFuncLoad, function) == CUDA_SUCCESS ? function
                                                                                          : nullptr;
}

std::vector<std::string_view> arguments_of(const LaunchCall& call, CUfunction function) {
  const auto describe = AUTOTUNE_IMPORT(driver(), cuFuncGetParamInfo);
  std::vector<ArgumentPlace> places;
  for (ArgumentPlace place; describe(function, places.size(), &place.offset, &place.bytes) == CUDA_SUCCESS;)
    places.push_back(place);
  return argument_bytes(call, places);
}

}  // namespace autotune::inject
