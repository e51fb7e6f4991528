#include "inject/loaded_code.hpp"

#include "capture/call_site.hpp"
#include "capture/chunk_store.hpp"
#include "capture/device_code.hpp"
#include "profile/lookup/binary.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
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
    const std::string_view bytes =
        call.file != nullptr ? std::string_view(contents) : images_at(call.image).front();
    if (!folder_.empty()) fs::create_directory(folder_);
    image.hash = folder_.empty() ? hash(bytes) : ChunkStore(folder_).add(bytes);
  }
}

/// The program got the function from its library, from its module, or by itself. The driver is asked with no
/// lock held.
std::array<const void*, 3> LoadedCode::owners_of(const LaunchCall& call, CUfunction function) {
  CUmodule module = nullptr;
  (void)AUTOTUNE_TRY_DRIVER(cuFuncGetModule, &module, function);
  return {call.handle != function ? library_of_kernel(call.handle) : nullptr, module, function};
}

LoadedCode::Image& LoadedCode::image_of(const std::array<const void*, 3>& owners) {
  const auto& [library, module, function] = owners;
  const void* owner = images_.contains(module) ? module : function;
  return images_[library != nullptr ? library : owner];
}

std::vector<std::string_view> LoadedCode::images_of(const LaunchCall& call, CUfunction function,
                                                    const GpuModel& gpu, std::string& storage) {
  const auto owners = owners_of(call, function);
  std::unique_lock lock(mutex_);
  const Image image = image_of(owners);
  lock.unlock();
  if (image.in_memory != nullptr) return images_at(image.in_memory);
  if (!image.hash.empty()) return {storage = read_file(folder_ / "data" / image.hash, max_code_bytes)};
  try {
    return code_of_launching_binary(gpu).images_of(function, std::string(call.symbol));
  } catch (const Refusal&) {
    throw Refusal(
        "its code was compiled at run time, and its loading was not seen; launch it for the first time while "
        "capturing, or pass it to autotune_cuda.tune");
  }
}

const LinkedCode& LoadedCode::code_of_launching_binary(const GpuModel& gpu) {
  const std::vector<const void*> frames = program_frames();
  const void* caller = frames.empty() ? nullptr : frames.front();
  const std::pair key(binary_at(caller), gpu.compute_capability);
  if (const std::scoped_lock lock(mutex_); linked_.contains(key)) return linked_.at(key);
  LinkedCode code(caller, gpu);  // It takes the loader's lock, so ours is not held.
  const std::scoped_lock lock(mutex_);
  return linked_.try_emplace(key, std::move(code)).first->second;
}

std::string LoadedCode::hash_of(const LaunchCall& call, CUfunction function) {
  const auto owners = owners_of(call, function);
  const std::scoped_lock lock(mutex_);
  Image& image = image_of(owners);
  if (image.in_memory != nullptr && image.hash.empty()) image.hash = hash(images_at(image.in_memory).front());
  return image.hash;
}

}  // namespace autotune::inject
