#pragma once

#include <string>

namespace autotune {

/// The C++ spelling of a symbol in device code. It is `name` itself if that is not mangled.
std::string demangle(const std::string& name);

}  // namespace autotune
