#pragma once

#include "cli/options.hpp"
#include "support/json.hpp"

namespace autotune::cli {

/// Applies --set KEY=JSON, --arg NAME=VALUE and --arg NAME.KEY=JSON to a spec. A value that is not JSON is a
/// string, and null removes the key. --size fills the sizes that are open. Throws BadInput.
void apply_overrides(const Options& options, Json& spec);

}  // namespace autotune::cli
