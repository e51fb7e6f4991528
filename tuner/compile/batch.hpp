// With headers such as PyTorch's, nvcc spends nearly all its time reading the source. So it reads it once for
// many instances of a template, and each is then cut out of the PTX and assembled alone.
//
// Kernels in one file can change each other's code, through the functions that they share. So the batch also
// holds the baseline, whose code must equal what nvcc makes of it alone, and an instance that still calls one
// of the source's functions is not taken from it. Compiled::batch_check carries both facts.
#pragma once

#include <functional>

#include "compile/request.hpp"
#include "core/compiled.hpp"

namespace autotune {

/// Calls `answer` for each of `request.batch`, in order. Failures go into the answers.
void compile_batch(const CompileRequest& request, const std::function<void(const Compiled&)>& answer);

}  // namespace autotune
