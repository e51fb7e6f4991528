#include "cli/options.hpp"
#include "model/errors.hpp"

namespace autotune::cli {

int compare(const Options& /*options*/) { throw BadInput("`autotune compare` is not built yet"); }

}  // namespace autotune::cli
