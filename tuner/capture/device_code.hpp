// Reads the device code that a program gives to the driver. Such an image is a cubin, PTX, or a fat binary
// that holds several of each.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

/// What one piece of a fat binary was built for.
struct Target {
  int compute_capability = 0;
  bool is_ptx = false;

  auto operator<=>(const Target&) const = default;

  [[nodiscard]] bool runs_on(int gpu_compute_capability) const;
  /// "sm_80", or "compute_80".
  [[nodiscard]] std::string name() const;
};

/// Whether `image` is the record in which nvcc wraps a fat binary. Those stay in memory while they are
/// loaded.
bool is_wrapped_image(const void* image);

/// Measures an image in this process. With -rdc, the images that it was linked from follow it.
std::vector<std::string_view> images_at(const void* image);

/// What a fat binary has code for. It is empty for any other image.
std::vector<Target> targets_of(std::string_view image);

/// The code that the driver runs on one GPU.
struct GpuCode {
  std::string cubin;  // It is empty if the driver compiles the PTX.
  std::string ptx;    // It is what the machine code is made from. PTX for any other architecture is left out.
  std::vector<std::string> ptxas_options{};  // Compiling the PTX again needs these to give the same results.

  [[nodiscard]] std::vector<std::string> kernels() const;
  /// The mangled names of the variables that the kernel may use. The loader's own, such as strings and tables
  /// of addresses, are left out.
  [[nodiscard]] std::vector<std::string> variables_of(const std::string& kernel) const;
};

/// `images` are as `images_at` returns them, or a cubin and its PTX. Throws BadInput if they are damaged, and
/// Unavailable if the library that decompresses them is missing.
GpuCode code_for(std::span<const std::string_view> images, int compute_capability);

}  // namespace autotune
