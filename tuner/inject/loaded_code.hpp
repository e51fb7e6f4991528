#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "capture/linked_code.hpp"
#include "inject/calls.hpp"

namespace autotune::inject {

/// The driver cannot say what code a function came from, so this notes each image as the program loads it. An
/// image that the program may free, such as NVRTC's, is kept on disk.
class LoadedCode {
 public:
  /// With no `folder`, such an image leaves only its hash.
  explicit LoadedCode(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void after_load(const LoadCall& call);

  /// The images of a launch's kernel, as `images_at` gives them. They may point into `storage`. A kernel that
  /// was loaded before autotune attached is looked for in the binary that launches it. Throws Refusal if it
  /// is not there.
  std::vector<std::string_view> images_of(const LaunchCall& call, CUfunction function, const GpuModel& gpu,
                                          std::string& storage);

  /// The hash of the first of those images. It is empty if the load was not seen.
  std::string hash_of(const LaunchCall& call, CUfunction function);

 private:
  struct Image {
    const void* in_memory = nullptr;
    std::string hash;  // That of an image in memory is computed when it is first needed.
  };

  static std::array<const void*, 3> owners_of(const LaunchCall& call, CUfunction function);
  Image& image_of(const std::array<const void*, 3>& owners);
  const LinkedCode& code_of_launching_binary(const GpuModel& gpu);

  std::filesystem::path folder_;
  std::mutex mutex_;
  std::map<const void*, Image> images_;  // The key is the handle of a library, a module or a function.
  std::map<std::pair<std::filesystem::path, int>, LinkedCode> linked_;  // by binary and compute capability
};

}  // namespace autotune::inject
