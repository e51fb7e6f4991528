#include "cli/options.hpp"
#include "model/errors.hpp"

namespace autotune::cli {

int export_trials(const Options& /*options*/) { throw BadInput("`autotune export` is not built yet"); }

}  // namespace autotune::cli
