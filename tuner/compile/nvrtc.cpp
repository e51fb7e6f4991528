#include <nvrtc.h>

#include <algorithm>
#include <memory>

#include "compile/declarations.hpp"
#include "compile/ptx.hpp"
#include "compile/request.hpp"
#include "support/c_strings.hpp"
#include "support/shared_library.hpp"

namespace autotune {
namespace {

// NVRTC has no C library. These few headers are in most kernel files, and what device code takes from them is
// either built in or a typedef. Whatever they lack fails to compile, and nvcc takes over.
constexpr const char* integer_types = R"(#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t; typedef unsigned long uint64_t;
typedef long intptr_t; typedef unsigned long uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t; using ::ptrdiff_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t; using ::size_t;
}
)";

std::map<std::string, std::string> small_headers() {
  std::map<std::string, std::string> headers{{"stdint.h", integer_types}};
  for (const char* name : {"cstdint", "cstddef", "stddef.h"}) headers[name] = "#include <stdint.h>\n";
  for (const char* name : {"cstdio", "stdio.h", "cassert", "assert.h"}) headers[name] = "\n";
  return headers;
}

template <class GetSize, class Get>
std::string output_of(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  if (get_size(program, &size) != NVRTC_SUCCESS) return {};
  std::string bytes(size, '\0');
  return get(program, bytes.data()) == NVRTC_SUCCESS ? bytes : std::string();
}

using Version = std::pair<int, int>;

/// NVRTC opens this library by its bare name, which fails unless the loader knows the toolkit's folder.
void load_builtins(Version version, const Toolkit& toolkit) {
  const SharedLibrary builtins(fmt::format("libnvrtc-builtins.so.{}.{}", version.first, version.second),
                               toolkit.library_dirs);
}

std::vector<std::string> options_of(const CompileRequest& request, Version version) {
  const Flags& flags = request.unit.flags;
  std::vector<std::string> options = flags.device;
  options.push_back("--gpu-architecture=" + request.target.machine_code);
  for (const auto* folders :
       {&flags.include_dirs, &flags.system_include_dirs, &request.toolkit.include_dirs}) {
    for (const std::string& folder : *folders) options.push_back("--include-path=" + folder);
  }
  for (const std::string& define : flags.defines) options.push_back("-D" + define);
  // NVRTC's own cache starts the driver, which takes longer than the compile.
  if (version >= Version(12, 9)) options.emplace_back("--no-cache");
  return options;
}

}  // namespace

Binary compile_with_nvrtc(const CompileRequest& request) {
  const SharedLibrary nvrtc(fmt::format("libnvrtc.so.{}", request.toolkit.major()),
                            request.toolkit.library_dirs);
  Version version;
  AUTOTUNE_IMPORT(nvrtc, nvrtcVersion)(&version.first, &version.second);
  load_builtins(version, request.toolkit);
  using Header = std::pair<const std::string, std::string>;
  static const std::map<std::string, std::string> headers = small_headers();

  nvrtcProgram program = nullptr;
  nvrtcResult status = AUTOTUNE_IMPORT(nvrtc, nvrtcCreateProgram)(
      &program, wrapped_source(request.unit, {}, marker_source(request.kernel)).c_str(), "unit.cu",
      static_cast<int>(headers.size()), c_strings(headers, &Header::second).data(),
      c_strings(headers, &Header::first).data());
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, AUTOTUNE_IMPORT(nvrtc, nvrtcDestroyProgram));
  for (const std::string& expression : kernel_addresses(KernelName(request.kernel))) {
    if (status == NVRTC_SUCCESS)
      status = AUTOTUNE_IMPORT(nvrtc, nvrtcAddNameExpression)(program, expression.c_str());
  }
  if (status == NVRTC_SUCCESS) {
    const std::vector<std::string> options = options_of(request, version);
    status = AUTOTUNE_IMPORT(nvrtc, nvrtcCompileProgram)(program, static_cast<int>(options.size()),
                                                         c_strings(options).data());
  }
  if (status != NVRTC_SUCCESS) {
    std::string log = output_of(program, AUTOTUNE_IMPORT(nvrtc, nvrtcGetProgramLogSize),
                                AUTOTUNE_IMPORT(nvrtc, nvrtcGetProgramLog));
    std::erase(log, '\0');
    throw BadInput("{}", log.empty() ? AUTOTUNE_IMPORT(nvrtc, nvrtcGetErrorString)(status) : log);
  }
  std::string ptx =
      output_of(program, AUTOTUNE_IMPORT(nvrtc, nvrtcGetPTXSize), AUTOTUNE_IMPORT(nvrtc, nvrtcGetPTX));
  std::erase(ptx, '\0');  // Its size counts the terminator, which ptxas refuses in a file.
  return {
      std::move(ptx),
      output_of(program, AUTOTUNE_IMPORT(nvrtc, nvrtcGetCUBINSize), AUTOTUNE_IMPORT(nvrtc, nvrtcGetCUBIN)),
      {}};
}

}  // namespace autotune
