#include "cli/options.hpp"
#include "model/errors.hpp"

namespace autotune::cli {

int merge(const Options& /*options*/) { throw BadInput("`autotune merge` is not built yet"); }

}  // namespace autotune::cli
