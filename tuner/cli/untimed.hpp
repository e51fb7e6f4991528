#pragma once

#include <string>

#include "cli/inputs.hpp"

namespace autotune::cli {

/// `tune` with no GPU: the occupancy sweep and any stored winner. It writes nothing.
int tune_untimed(const Options& options, Inputs& inputs, const Gpu& gpu, const std::string& why);

}  // namespace autotune::cli
