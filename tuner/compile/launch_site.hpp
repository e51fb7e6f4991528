// Reads a kernel's grid and block from a `<<< >>>` in the source text. It understands only constants.
#pragma once

#include <optional>
#include <string_view>

#include <autotune/dims.hpp>

#include "compile/sources.hpp"

namespace autotune {

/// A part is empty unless the text gives it as constants: literals, macros, and variables that are set only
/// once.
struct WrittenLaunch {
  /// It is also empty if it is a quotient, since that is a size divided by the block.
  std::optional<Dims> grid;
  std::optional<Dims> block;
};

/// Finds the first launch of `kernel`, an unqualified name, that has a constant block. `defines` are the
/// build's -D definitions.
WrittenLaunch find_written_launch(const Sources& sources, const std::vector<std::string>& defines,
                                  std::string_view kernel);

}  // namespace autotune
