#include "cli/options.hpp"
#include "model/errors.hpp"

namespace autotune::cli {

int import_file(const Options& /*options*/) { throw BadInput("`autotune import` is not built yet"); }

}  // namespace autotune::cli
