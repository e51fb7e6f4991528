#pragma once

#include <string>

#include "compile/source_unit.hpp"
#include "helpers/matchers.hpp"
#include "helpers/paths.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"

namespace autotune::test {

/// Compiles `spec` the way the engine does: through a SourceUnit and a pool of helpers.
class Compiling : public Scratch {
 protected:
  static const Toolkit& toolkit() {
    static const Toolkit found = Toolkit::find();
    return found;
  }
  static fs::path helper() { return test_folder() / "compile_helper"; }

  [[nodiscard]] SourceUnit unit() const { return {spec, toolkit(), source_root() / "tuner/include"}; }

  /// The code that the spec's flags give the GPU.
  [[nodiscard]] CodeTarget target() const { return unit().target(gpu); }

  /// Throws as SourceUnit::require does.
  Compiled build(const std::string& kernel, const KernelConfig& config = {}) {
    spec.kernel = kernel;
    const SourceUnit source = unit();
    Compiled compiled = source.compile(pool, config, target(), compiler).get();
    source.require(compiled, config);
    return compiled;
  }

  void source(std::string_view text) { spec.source = write("kernel.cu", text); }

  /// What the compiler makes of the kernel `k` in `text`.
  KernelInfo inspect(std::string_view text) {
    source(text);
    return build("k").kernel;
  }

  Spec spec;
  GpuModel gpu{"the GPU", 90};
  Compiler compiler = Compiler::nvcc;
  CompilePool pool{helper(), folder() / "cache", 1};
};

/// Runs each test with each compiler.
class EitherCompiler : public Compiling, public testing::WithParamInterface<std::string> {
 protected:
  EitherCompiler() { compiler = GetParam() == "nvcc" ? Compiler::nvcc : Compiler::nvrtc; }
};

inline auto both_compilers() { return testing::Values("NVRTC", "nvcc"); }
inline std::string compiler_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace autotune::test
