// Infers the launch of a kernel that has no spec: its baseline, its grid and its sizes.
#pragma once

#include <string>
#include <vector>

#include "analysis/shape_inference.hpp"
#include "compile/launch_site.hpp"
#include "core/compiled.hpp"
#include "support/json.hpp"

namespace autotune {

/// Writes a formula as a spec would. A constant becomes a number, and a missing formula an open field.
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

/// Adds "sizes" to a spec, and "axes" if a lookup takes only some of them. An integer gets a default only
/// where the code shows that it is a problem size. Any other that affects addresses or branches, such as a
/// lag or a loop count, is left open for the user to fill in.
void add_sizes(const analysis::Signature& signature, const analysis::InferredShape& shape,
               const std::vector<std::string>& named_sizes, Json& spec);

}  // namespace autotune
