#include "capture/driver.hpp"

namespace autotune {

const SharedLibrary& driver() {
  static const SharedLibrary library("libcuda.so.1", {});
  return library;
}

void require_success(CUresult result, const char* call) {
  static const auto describe = AUTOTUNE_IMPORT(driver(), cuGetErrorString);
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  (void)describe(result, &text);
  throw Unavailable("{} failed: {}", call, text != nullptr ? text : "an unknown error");
}

}  // namespace autotune
