// With -rdc, a kernel's final code and register count come from the device linker.
#pragma once

#include "compile/request.hpp"
#include "core/compiled.hpp"

namespace autotune {

/// Links `binary`, which holds the request's kernel, with those of the request's other files that define what
/// the kernel uses. Their PTX is appended to the binary's. Returns which files those were. Throws BadInput.
LinkedSources link_device_code(const CompileRequest& request, Binary& binary);

}  // namespace autotune
