#pragma once

#include <string>
#include <vector>

namespace autotune {

/// The C++ spelling of a symbol in device code. It is `name` itself if that is not mangled.
std::string demangle(const std::string& name);

/// The parts of a demangled function, such as "void ops::scale<float>(float*, int)".
struct DemangledFunction {
  std::string name;                          // "ops::scale<float>"
  std::vector<std::string> parameter_types;  // It is empty for a kernel with C linkage.

  explicit DemangledFunction(const std::string& symbol);
};

}  // namespace autotune
