#pragma once

#include "compile/pool.hpp"
#include "compile/toolkit.hpp"
#include "support/folders.hpp"

namespace autotune {

/// The compilers, shared by the kernels of one command.
struct Compilers {
  /// Throws Unavailable if there is no toolkit.
  Compilers(Installation its_installation, unsigned jobs);

  Installation installation;
  Toolkit toolkit;
  CompilePool pool;
};

}  // namespace autotune
