#include "cli/options.hpp"
#include "model/errors.hpp"

namespace autotune::cli {

int report(const Options& /*options*/) { throw BadInput("`autotune report` is not built yet"); }

}  // namespace autotune::cli
