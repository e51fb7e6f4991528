#pragma once

#include <string>

#include "engine/workshop.hpp"
#include "store/json.hpp"

namespace autotune {

/// A spec for the `named` kernel, or for the file's only one, guessed from its signature and its code.
/// A type that cannot be guessed is left as C++ spells it, for the spec's reader to refuse. Throws BadInput
/// if the kernel does not compile.
Json guess_spec(Workshop& workshop, const std::string& source, const std::string& named,
                const CompileOptions& options, const Gpu& gpu);

}  // namespace autotune
