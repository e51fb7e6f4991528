// With headers such as PyTorch's, nvcc spends nearly all its time reading the source. So it reads it once for
// many instances of a template, and each is then cut out of the PTX and assembled alone.
//
// Kernels in one file can change each other's code, through the functions and variables that they share. Two
// cheap checks find most of that: the batch's copy of the baseline must equal what nvcc makes of it alone,
// and an instance must not call any of the source's functions. They prove nothing, so SourceProvider::confirm
// still compiles each winner alone.
#pragma once

#include <functional>

#include "compile/request.hpp"
#include "core/compiled.hpp"

namespace autotune {

/// Calls `answer` for each of `request.batch`, in order. Failures go into the answers.
void compile_batch(const CompileRequest& request, const std::function<void(const Compiled&)>& answer);

}  // namespace autotune
