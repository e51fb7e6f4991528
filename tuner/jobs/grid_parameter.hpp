// A reduction often has a fixed grid, and leaves one partial result for each block.
#pragma once

#include <string>
#include <vector>

#include "support/json.hpp"

namespace autotune {

/// The buffers in which each block of a spec from a capture leaves one partial result, if its grid is left to
/// the program. Such a grid is often too small, and can be tuned if the program follows it.
std::vector<std::string> per_block_outputs(const Json& spec);

/// Makes that grid a parameter, and compares those buffers by their sums. Throws BadInput if there are none.
void make_grid_a_parameter(Json& spec, int sm_count);

}  // namespace autotune
