// A program holds device code for the architectures that its build names, and the driver picks one of them
// for the GPU. This file makes the same choice, so that the tuner compiles the code that the program runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/compiler_options.hpp"

namespace autotune {

/// The code that one GPU runs.
struct CodeTarget {
  std::string ptx;           // the virtual architecture, which sets __CUDA_ARCH__, as in "compute_75"
  std::string machine_code;  // the real one, as in "sm_90"
  bool is_jit = false;       // the program holds only the PTX, and the driver compiles it

  /// Returns "sm_90" for compute_90 built for sm_90, "compute_75" for PTX alone, or else "compute_75,sm_90".
  [[nodiscard]] std::string name() const;
};

/// Collects nvcc's -arch, -code and -gencode options, and tells which code each GPU would run.
class Architectures {
 public:
  /// If nothing names an architecture, a whole command line gets nvcc's default.
  explicit Architectures(bool is_whole_command = false) : takes_default_(is_whole_command) {}

  /// Throws BadInput for a name that is no architecture.
  void add(const CompilerOption& option);

  /// Whether the build's architectures are known. If not, -arch=native is assumed.
  [[nodiscard]] bool are_named() const;
  /// Whether any is compiled for link-time optimisation, as `lto_90` is.
  [[nodiscard]] bool use_lto() const;

  /// Returns nothing if the build has no code for such a GPU. nvcc's default depends on `toolkit_major`.
  [[nodiscard]] std::optional<CodeTarget> target_for(int compute_capability, int toolkit_major) const;

  /// "sm_80, compute_80", for messages.
  [[nodiscard]] std::string describe(int toolkit_major) const;

 private:
  /// One piece of code in the program, and the virtual architecture that it is compiled from.
  struct EmbeddedCode {
    std::string ptx;
    std::string code;
  };

  [[nodiscard]] std::vector<EmbeddedCode> images(int compute_capability, int toolkit_major) const;

  std::string arch_;
  std::vector<std::string> codes_;
  std::vector<EmbeddedCode> generated_;
  bool takes_default_;
};

}  // namespace autotune
