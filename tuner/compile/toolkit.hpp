#pragma once

#include <string>
#include <vector>

namespace autotune {

/// The CUDA Toolkit that compiles kernels.
struct Toolkit {
  std::string nvcc;
  std::string version;  // "13.0.88"
  std::vector<std::string> include_dirs;
  std::vector<std::string> library_dirs;

  /// The first nvcc of: $CUDACXX, $CUDA_HOME, $CUDA_PATH, the one that built autotune, $PATH and
  /// /usr/local/cuda. Throws Unavailable.
  static Toolkit find();

  [[nodiscard]] std::string name() const { return "CUDA " + version; }
  [[nodiscard]] std::string major() const { return version.substr(0, version.find('.')); }
};

}  // namespace autotune
