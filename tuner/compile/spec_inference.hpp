#pragma once

#include <string>

#include "compile/compilers.hpp"
#include "core/spec.hpp"
#include "support/json.hpp"

namespace autotune {

struct InferenceRequest {
  std::string source;
  std::string kernel;  // If it is empty, the file must have only one.
  CompileOptions options;
  std::vector<std::string> named_sizes;  // The user says that these integers are sizes.
};

/// Infers a spec from the kernel's types and code, never from its names. Whatever the code does not determine
/// is left open: see spec/open_fields.hpp. Throws BadInput if the kernel does not compile.
Json infer_spec(Compilers& compilers, const InferenceRequest& request, const Gpu& gpu);

}  // namespace autotune
