#pragma once

#include <string>

#include "analysis/block_analysis.hpp"
#include "compile/request.hpp"
#include "helpers/scratch.hpp"

namespace autotune::test {

/// Compiles CUDA C++ to the PTX that the analyses read.
class CompiledKernel : public Scratch {
 protected:
  /// The kernel `k` in `source`. It is valid until the next call.
  analysis::KernelCode decode(const std::string& source, bool is_debug = false) {
    static const Toolkit toolkit = Toolkit::find();
    TranslationUnit unit{write("k.cu", source)};
    if (is_debug) unit.flags.device.emplace_back("--device-debug");
    ptx_ = compile_with_nvrtc({toolkit, unit, "k", {"compute_90", "sm_90"}}).ptx;
    const analysis::PtxModule module(ptx_);
    return analysis::decode_kernel(module, *module.find("k"));
  }

  /// `k(int n, float* y)` with that body, after `before`. The body may use the global index `i`.
  static std::string kernel(const std::string& body, const std::string& before = "") {
    return before +
           "\nextern \"C\" __global__ void k(int n, float* y) {\n"
           "const int i = blockIdx.x * blockDim.x + threadIdx.x;\n" +
           body + "\n}\n";
  }

  BlockAnalysis analyze(const std::string& body, const std::string& before = "") {
    return analysis::analyze_blocks(decode(kernel(body, before)));
  }

 private:
  std::string ptx_;
};

}  // namespace autotune::test
