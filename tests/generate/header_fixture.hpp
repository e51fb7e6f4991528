// Generates headers, and builds and runs a program that includes them.
#pragma once

#include <string>

#include "generate/specs.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {

inline Lines strict(const char* compiler) {
  return {compiler,
          "-Wall",
          "-Wextra",
          "-Wpedantic",
          "-Wshadow",
          "-Wconversion",
          "-Wno-sign-conversion",
          "-Wold-style-cast",
          "-Wundef",
          "-Werror"};
}

class Header : public WithSpecs {
 protected:
  void generate(const fs::path& spec) {
    const std::string header = "tuned/" + spec.stem().stem().string() + ".hpp";
    const Ran ran = run_autotune({"generate", "--spec", spec, "--output", folder() / header});
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.err, testing::IsEmpty());
    includes_ += "#include <" + header + ">\n";
  }

  /// Builds a program in which `body` answers for the sizes `s`, given the text `mode`.
  void build(const std::string& body, const Lines& more_flags = {}, const Lines& compiler = strict("g++")) {
    const fs::path source = write("main.cpp", includes_ + R"(#include "lookup/helper/answers.hpp"
      using autotune::test::answer;
      int main(int, char** argv) {
        [[maybe_unused]] const std::string mode = argv[1];
        autotune::test::print_answers(argv + 2, [&](const autotune::test::Sizes& s) -> std::string {)" +
                                                  body + "});\n}\n");
    Lines arguments{"-std=c++17",
                    "-I",
                    source_root() / "tuner/include",
                    "-I",
                    source_root() / "tests",
                    "-I",
                    folder(),
                    source,
                    "-ldl",
                    "-o",
                    folder() / "main"};
    arguments.insert(arguments.end(), more_flags.begin(), more_flags.end());
    const Ran ran = run_with(compiler, arguments, {});
    ASSERT_EQ(ran.status, 0) << ran;
  }

  [[nodiscard]] Lines ask(const GpuModel& gpu, const Lines& sizes, const std::string& mode = "") const {
    return lines_of(run_with({folder() / "main", mode}, sizes, with_gpus({gpu})).out);
  }

 private:
  std::string includes_;
};

}  // namespace autotune::test
