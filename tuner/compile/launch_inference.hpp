// The launch in a guessed spec: its baseline, its grid and its sizes.
#pragma once

#include <string>
#include <vector>

#include "analysis/shape_inference.hpp"
#include "core/compiled.hpp"
#include "compile/launch_site.hpp"
#include "support/json.hpp"

namespace autotune {

/// A formula as a spec has it. A constant is a number, and a formula that was not found is open.
Json json_of(const std::optional<analysis::FittedFormula>& formula);

struct GuessedBlock {
  Dims block;
  bool is_known = false;  // The file launches the kernel with it, or the code is tied to it.
};

GuessedBlock guess_block(const KernelInfo& kernel, const analysis::KernelCode& code,
                         const WrittenLaunch& written);

/// Adds "threads" or "grid" to a spec, and "baseline", "shared_bytes" and the like where they apply.
void add_launch(const KernelInfo& kernel, const analysis::InferredShape& shape, const GuessedBlock& block,
                const WrittenLaunch& written, Json& spec);

/// Adds "sizes", and "axes" if some are no part of a lookup. An integer gets a default only where the code
/// shows that it is a size of the problem. Any other that steers the kernel, such as a lag or a loop's
/// length, is left open.
void add_sizes(const analysis::Signature& signature, const analysis::InferredShape& shape,
               const std::vector<std::string>& named_sizes, Json& spec);

}  // namespace autotune
