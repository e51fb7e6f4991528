#pragma once

#include <string>

#include "compile/unit.hpp"
#include "model/errors.hpp"
#include "support/matchers.hpp"
#include "support/paths.hpp"
#include "support/scratch.hpp"

namespace autotune::test {

/// Compiles `spec` the way the engine does: through a Unit and a pool of helpers.
class Compiling : public Scratch {
 protected:
  static const Toolkit& toolkit() {
    static const Toolkit found = Toolkit::find();
    return found;
  }
  static fs::path helper() { return test_folder() / "compile_helper"; }

  [[nodiscard]] Unit unit() const { return {spec, toolkit(), source_root() / "tuner/include"}; }

  /// Throws as Unit::require does.
  Compiled build(const std::string& kernel, const Setting& setting = {}) {
    spec.kernel = kernel;
    const Unit source = unit();
    Compiled compiled = source.compile(pool, setting, architecture).get();
    source.require(compiled, setting);
    return compiled;
  }

  void source(std::string_view text) { spec.source = write("kernel.cu", text); }

  /// What the compiler makes of the kernel `k` in `text`.
  KernelInfo inspect(std::string_view text) {
    source(text);
    return build("k").kernel;
  }

  Spec spec;
  std::string architecture = "sm_90";
  CompilePool pool{helper(), folder() / "cache", 1};
};

/// Runs each test with each compiler.
class EitherCompiler : public Compiling, public testing::WithParamInterface<std::string> {
 protected:
  EitherCompiler() {
    if (GetParam() != "nvcc") return;
    spec.options.flags = {"-include", write("host.h", "#ifdef __CUDACC_RTC__\n#error host code\n#endif\n")};
  }
};

inline auto both_compilers() { return testing::Values("NVRTC", "nvcc"); }
inline std::string compiler_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace autotune::test
