#pragma once

#include "analysis/kernel_code.hpp"
#include "core/block_freedom.hpp"

namespace autotune::analysis {

/// Decides which blocks a kernel can be launched with, from its code alone.
///
///     const BlockAnalysis blocks = analyze_blocks(decode_kernel(module, kernel));
///     if (blocks.freedom == BlockFreedom::any) ...
///
/// `any` is a proof: see block_proof.hpp. `fixed` and the ties come from traces, and only ever narrow a
/// search.
BlockAnalysis analyze_blocks(const KernelCode& code);

/// Finds the block that a one-dimensional kernel's use of shared memory is written for, if there is just one.
/// It traces whole blocks, so it is too slow to be part of every analysis.
std::optional<Dims> block_from_shared_use(const KernelCode& code, const BlockAnalysis& blocks);

/// The C++ name of a shared array, where its mangled name shows that.
std::string array_name(const Variable& variable);

}  // namespace autotune::analysis
