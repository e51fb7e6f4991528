#include "cli/options.hpp"
#include "model/errors.hpp"

namespace autotune::cli {

int run(const Options& /*options*/) { throw BadInput("`autotune run` is not built yet"); }

}  // namespace autotune::cli
