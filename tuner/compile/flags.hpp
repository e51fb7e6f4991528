#pragma once

#include <string>
#include <vector>

#include "compile/code_target.hpp"
#include "core/spec.hpp"

namespace autotune {

/// An nvcc command line, grouped by what each option does to device code. Options with no effect on it are
/// dropped, so a build system's flags and a spec's give the same fingerprint.
struct Flags {
  std::vector<std::string> device;     // may change the code, in one spelling each
  std::vector<std::string> defines;    // NAME or NAME=VALUE, sorted
  std::vector<std::string> undefines;  // the names whose last mention is a -U
  std::vector<std::string> include_dirs;
  std::vector<std::string> system_include_dirs;
  std::vector<std::string> pre_includes;
  std::vector<std::string> nvcc_only;    // lets a file compile, and changes no code
  std::vector<std::string> host_macros;  // the host compiler's options that predefine a macro
  Architectures architectures{false};
  bool is_relocatable = false;  // -rdc, so the device code is linked
  bool uses_lto = false;
  std::vector<std::string> link_options;

  Flags() = default;
  explicit Flags(const CompileOptions& options);
};

/// The options of an nvcc command line that was run in `folder`, with its paths made absolute.
CompileOptions options_of_command(const std::vector<std::string>& arguments, const std::string& folder);

}  // namespace autotune
