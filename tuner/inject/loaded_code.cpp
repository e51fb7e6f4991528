#include "inject/loaded_code.hpp"

#include "capture/chunk_store.hpp"
#include "capture/device_code.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"

namespace autotune::inject {

namespace {

const void* library_of_kernel(const void* kernel) {
  CUlibrary library = nullptr;
  (void)AUTOTUNE_TRY_DRIVER(cuKernelGetLibrary, &library, static_cast<CUkernel>(const_cast<void*>(kernel)));
  return library;
}

}  // namespace

void LoadedCode::after_load(const LoadCall& call) {
  const void* library = call.kernel != nullptr ? library_of_kernel(call.kernel) : call.library;
  const std::scoped_lock lock(mutex_);
  Image& image = images_[*call.handle] = {};
  if (call.image == nullptr && call.file == nullptr) {
    image = images_[library];
  } else if (is_wrapped_image(call.image)) {
    image.in_memory = call.image;
  } else {
    const std::string contents = call.file != nullptr ? read_file(call.file, max_code_bytes) : "";
    fs::create_directory(folder_);
    image.file = folder_ / "data" /
                 ChunkStore(folder_).add(call.file != nullptr ? contents : images_at(call.image).front());
  }
}

std::vector<std::string_view> LoadedCode::images_of(const LaunchCall& call, CUfunction function,
                                                    std::string& storage) {
  CUmodule module = nullptr;
  (void)AUTOTUNE_TRY_DRIVER(cuFuncGetModule, &module, function);
  const void* library = call.handle != function ? library_of_kernel(call.handle) : nullptr;
  const std::scoped_lock lock(mutex_);
  const void* owner = images_.contains(module) ? static_cast<const void*>(module) : function;
  const Image image = images_[library != nullptr ? library : owner];
  if (image.in_memory != nullptr) return images_at(image.in_memory);
  if (image.file.empty()) throw Refusal("its code was loaded in a way that CUPTI does not report");
  return {storage = read_file(image.file, max_code_bytes)};
}

}  // namespace autotune::inject
