#pragma once

#include "compile/pool.hpp"
#include "compile/toolkit.hpp"
#include "support/folders.hpp"

namespace autotune {

/// Bundles what compiling needs: autotune's own files, the CUDA Toolkit and the pool of compiler processes.
/// Make one for each command and pass it to every kernel, so that they share the cache and the limit of
/// `jobs` compiles at once. It must outlive those kernels.
struct Compilers {
  /// Throws Unavailable if there is no toolkit.
  Compilers(Installation its_installation, unsigned jobs);

  Installation installation;
  Toolkit toolkit;
  CompilePool pool;
};

}  // namespace autotune
