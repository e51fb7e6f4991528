#pragma once

#include <string>
#include <vector>

#include "compile/commands.hpp"
#include "helpers/matchers.hpp"
#include "helpers/program.hpp"
#include "helpers/scratch.hpp"
#include "support/json.hpp"

namespace autotune::test {

/// Runs the program in the test's folder, with no GPU in sight.
class Cli : public Scratch {
 protected:
  Cli() { set_environment("CUDA_VISIBLE_DEVICES", ""); }

  /// `line` is split as a shell would.
  [[nodiscard]] Ran run(const std::string& line) const {
    return run_autotune(split_command(line), {folder()});
  }

  [[nodiscard]] Json json(const std::string& line, int status = 0) const {
    const Ran ran = run(line + " --json");
    EXPECT_EQ(ran.status, status) << line << '\n' << ran;
    return Json::parse(ran.out);
  }

  void expect_error(const std::string& line, const std::vector<std::string>& parts, int status = 2) const {
    const Ran ran = run(line);
    EXPECT_EQ(ran.status, status) << line << '\n' << ran;
    EXPECT_EQ(ran.out, "") << line;
    for (const std::string& part : parts) EXPECT_THAT(ran.err, mentions(part)) << line;
  }

  /// k.cu and k.json, a spec of `k(int n, float* y)` with a JSON merge patch.
  void write_kernel(const std::string& source, const std::string& patch = "{}") const {
    write("k.cu", source);
    Json spec = Json::parse(R"({"source": "k.cu", "kernel": "k", "sizes": [1000000], "threads": ["n"],
      "args": [{"name": "n", "type": "int32", "value": "n"}, {"name": "y", "type": "float32", "count": "n"}]})");
    spec.merge_patch(Json::parse(patch));
    write("k.json", spec.dump());
  }

  /// `k`, which sets each element to `value`.
  static std::string kernel(const std::string& value = "1", const std::string& attributes = "") {
    return "__global__ void " + attributes +
           " k(int n, float* y) {\n"
           "  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)\n"
           "    y[i] = " +
           value + ";\n}\n";
  }
};

}  // namespace autotune::test
