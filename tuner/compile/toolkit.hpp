#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace autotune {

/// The CUDA Toolkit that compiles kernels.
struct Toolkit {
  std::string nvcc;
  std::string version;  // "13.0.88"
  std::vector<std::string> include_dirs;
  std::vector<std::string> library_dirs;

  /// Takes the first nvcc among $CUDACXX, $CUDA_HOME, $CUDA_PATH, the one that built autotune, $PATH and
  /// /usr/local/cuda. Throws Unavailable.
  static Toolkit find();

  [[nodiscard]] std::string name() const { return "CUDA " + version; }
  [[nodiscard]] int major() const { return std::stoi(version); }
  [[nodiscard]] std::filesystem::path root() const;

  /// Runs nvcc, or another of the toolkit's programs, in `folder`. Throws BadInput with what it printed.
  void run(const std::string& program, std::vector<std::string> arguments,
           const std::filesystem::path& folder) const;
};

}  // namespace autotune
