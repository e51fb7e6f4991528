#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compile/code_target.hpp"
#include "compile/flags.hpp"
#include "compile/toolkit.hpp"

namespace autotune {

/// nvcc makes the code that a program ships. NVRTC is several times quicker, and usually makes the same.
enum class Compiler : std::uint8_t { nvcc, nvrtc };

/// One file and how to compile it.
struct TranslationUnit {
  std::string source;  // an absolute path
  Flags flags;
  std::map<std::string, std::string> headers;  // stand-ins for generated headers, by name
};

/// One kernel to compile, complete enough to send to another process.
struct CompileRequest {
  Toolkit toolkit;
  TranslationUnit unit;
  std::string kernel;  // as KernelName reads it
  CodeTarget target;
  Compiler compiler = Compiler::nvcc;

  /// With -rdc, the program's other files. Those that define what the kernel uses are linked with it.
  std::vector<TranslationUnit> other_units;
  std::string own_headers;  // the folder that holds autotune's public headers

  /// Maps each path to a hash of its text. A compile fails if a file has changed, since its result would
  /// otherwise be cached and recorded as that of the old text.
  std::map<std::string, std::string> files;

  /// Asks for Compiled::parameter_fields in place of the code. That takes a compile with debug information.
  bool lists_parameter_fields = false;

  /// If this is set, it is compiled in place of the source, and `kernel` is the mangled name of its entry.
  std::string ptx{};

  /// If these are set, nvcc reads the source once for all of them and `kernel`. Each of these is then
  /// answered with a Compiled, and `kernel` is not.
  std::vector<std::string> batch{};
};

/// Returns C++ with the entry_marker of `kernel`, and any header that its name needs. It is empty for no
/// kernel.
std::string marker_source(const std::string& kernel, const std::string& suffix = {});

/// Returns the text to compile: `defines`, an #include of the user's source, and then `markers`.
std::string wrapped_source(const TranslationUnit& unit, const std::vector<std::string>& defines,
                           const std::string& markers);

/// Throws BadInput if one of the request's files no longer has its hash.
void require_unedited(const CompileRequest& request);

/// A compiler's output.
struct Binary {
  std::string ptx;
  std::string cubin;      // With -rdc it is not linked yet, and with -dlto it is a fatbin of LTO-IR.
  std::string jit_image;  // a fatbin of the PTX and its options, if the target has the driver compile it
};

/// These throw BadInput with the compiler's error message.
Binary compile_with_nvrtc(const CompileRequest& request);
Binary compile_with_nvcc(const CompileRequest& request, const TranslationUnit& unit,
                         const std::string& kernel);

/// Returns the unit as the device compiler sees it, with each #define that took effect left in.
std::string preprocess(const CompileRequest& request);

/// Runs only nvcc's front end, on the unit with these markers.
std::string compile_to_ptx(const CompileRequest& request, const std::string& markers);

/// Returns the fat binary from which the driver would compile this PTX.
std::string jit_image_of(const CompileRequest& request, const std::string& ptx);

/// Returns the cubin of the request's PTX, with only the one kernel in it.
std::string assemble_ptx(const CompileRequest& request);

}  // namespace autotune
