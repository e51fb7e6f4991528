// The proof that a kernel is free of its block.
//
// Call a value "block-free" if a thread computes the same one in every launch that has the same threads on
// each axis. `blockIdx * blockDim + threadIdx` and `gridDim * blockDim` are block-free, and so are the
// arguments. If every address, stored value and branch is block-free, and threads do not work together, then
// each thread does the same under any block.
//
// The compiler rearranges those two expressions at will, so the proof does not look for patterns. It keeps
// each register as a polynomial in the special registers, and asks whether the terms that depend on the block
// cancel.
#pragma once

#include <cstdint>
#include <string>

#include "analysis/kernel_code.hpp"

namespace autotune::analysis {

enum class ProvedBlocks : std::uint8_t {
  all,
  /// One-dimensional blocks that are a multiple of 32. They all make the same warps of the same threads, so
  /// the lanes of a warp may work together.
  whole_warps,
};

/// Returns what prevents the proof, such as "it uses shared memory", or an empty string if the proof holds.
/// Anything that is not understood prevents it.
std::string obstacle_to_proof(const KernelCode& code, ProvedBlocks blocks);

}  // namespace autotune::analysis
