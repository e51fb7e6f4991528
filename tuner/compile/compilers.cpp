#include "compile/compilers.hpp"

namespace autotune {

Compilers::Compilers(Installation its_installation, unsigned jobs)
    : installation(std::move(its_installation)),
      toolkit(Toolkit::find()),
      pool(installation.program, cache_folder("cubins"), jobs) {}

}  // namespace autotune
