#pragma once

#include <string>

#include "cli/inputs.hpp"

namespace autotune::cli {

/// Implements `tune` with no GPU: it prints each block's occupancy and any stored winner, and writes no file.
int tune_untimed(const Options& options, Inputs& inputs, const Gpu& gpu, const std::string& why);

}  // namespace autotune::cli
