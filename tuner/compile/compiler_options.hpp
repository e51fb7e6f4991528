// Reads an nvcc command line, with the host compiler's flags that build systems put on it, option by option.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace autotune {

/// What an option does to device code.
enum class OptionRole : std::uint8_t {
  device,        // It may change the code. So may any option that is not known.
  nvcc_only,     // It lets a file compile, or adds information to the output.
  ignored,       // It concerns only the host's code, diagnostics or output files.
  host_macro,    // It makes the host compiler predefine a macro, which device code can test.
  host_options,  // It holds a list of the host compiler's options.
  define,
  undefine,
  include_dir,
  system_include_dir,
  pre_include,
  architecture,
  linking,  // It turns on separate compilation, or is for the device linker.
};

struct CompilerOption {
  OptionRole role;
  std::string name;  // nvcc's long name, or the whole word if nvcc has no such option
  std::string value;
  bool is_for_host = false;  // nvcc hands it to the host compiler, ahead of its own options

  /// Returns the canonical spelling of this option, which parse_options reads back.
  [[nodiscard]] std::string spelling() const;
};

/// A list of host compiler options is split into its items. Throws BadInput if a value is missing.
std::vector<CompilerOption> parse_options(const std::vector<std::string>& arguments);

/// Returns the name prefixes of the macros that an option with the role `host_macro` predefines.
std::vector<std::string> macros_set_by(const std::string& host_option);

}  // namespace autotune
