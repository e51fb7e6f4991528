#pragma once

#include <string>
#include <vector>

#include "model/spec.hpp"

namespace autotune {

/// An nvcc command line, sorted by what each part does to device code. Parts that do nothing to it are gone,
/// so a build system's flags and a spec's give the same fingerprint.
struct Flags {
  std::vector<std::string> device;   // may change the code, in one spelling each
  std::vector<std::string> defines;  // NAME or NAME=VALUE, sorted
  std::vector<std::string> include_dirs;
  std::vector<std::string> pre_includes;
  std::vector<std::string> nvcc_only;               // lets a file compile, and changes no code
  std::vector<std::string> specific_architectures;  // such as sm_90a

  Flags() = default;
  explicit Flags(const CompileOptions& options);

  /// `architecture`, or the specific form of it that was asked for.
  [[nodiscard]] std::string target(const std::string& architecture) const;
};

/// The options of an nvcc command line that was run in `folder`, with its paths made absolute.
CompileOptions options_of_command(const std::vector<std::string>& arguments, const std::string& folder);

}  // namespace autotune
