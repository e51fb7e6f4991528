#pragma once

#include <map>
#include <string>
#include <vector>

#include "compile/flags.hpp"
#include "compile/toolkit.hpp"

namespace autotune {

/// One kernel to compile, complete enough to send to another process.
struct CompileRequest {
  Toolkit toolkit;
  std::string source;   // an absolute path
  std::string address;  // see KernelName::address
  std::string architecture;
  Flags flags;
  std::map<std::string, std::string> headers;  // stand-ins for generated headers, by name
  bool nvrtc_only = false;  // NVRTC is known to take this file, so nvcc would only fail more slowly

  /// From a path to a hash of its text. A compile fails if one has changed, or else its result would be
  /// cached and recorded as that of the old text.
  std::map<std::string, std::string> files;

  /// The file that is compiled: these definitions, then the user's source, untouched, then the entry marker.
  [[nodiscard]] std::string unit(const std::vector<std::string>& defines) const;
};

/// A compiler's output.
struct Binary {
  std::string error;  // empty on success
  std::string ptx;
  std::string cubin;
};

Binary compile_with_nvrtc(const CompileRequest& request);
Binary compile_with_nvcc(const CompileRequest& request);

}  // namespace autotune
