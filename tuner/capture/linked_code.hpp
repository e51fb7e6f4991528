#pragma once

#include <cuda.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/gpu.hpp"

namespace autotune {

/// The driver cannot say what code a function came from. nvcc lists each source file's code in a section of
/// the executable or library, and this finds the one that has a kernel.
///
///     const LinkedCode code(address_in_the_binary, gpu);
///     const std::vector<std::string_view> images = code.images_of(function, symbol);
///
/// The constructor unpacks all the binary's code for the GPU, which takes seconds for a large library.
class LinkedCode {
 public:
  LinkedCode(const void* address, const GpuModel& gpu);

  /// The images are as `images_at` gives them. Throws Refusal if the binary has no such kernel, and BadInput
  /// if it has several that cannot be told apart.
  [[nodiscard]] std::vector<std::string_view> images_of(CUfunction function, const std::string& symbol) const;

 private:
  struct SourceFile {
    std::vector<std::string_view> images;
    std::vector<std::string> kernels;
  };

  std::filesystem::path binary_;
  int compute_capability_;
  std::vector<SourceFile> files_;
};

}  // namespace autotune
