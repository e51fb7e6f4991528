// autotune_add_profile, in small projects that find the installed package. Every path has a space.
#include <chrono>
#include <thread>

#include "compile/commands.hpp"
#include "generate/specs.hpp"
#include "helpers/gpu.hpp"
#include "helpers/matchers.hpp"
#include "helpers/sanitizers.hpp"

namespace autotune::test {
namespace {

using testing::Not;

class AddProfile : public WithSpecs, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    const fs::path own_build = test_folder().parent_path();
    const char* tool = std::string_view(GetParam()) == "Ninja" ? "ninja" : "make";
    if (!is_installed("cmake") || !is_installed(tool) || !fs::exists(own_build / "package"))
      GTEST_SKIP() << "needs cmake, " << tool << " and the install rules";
    const Ran ran = run_command({"cmake", "--install", own_build, "--prefix", folder() / "the prefix"});
    ASSERT_EQ(ran.status, 0) << ran;
    stored_in = folder() / "my app/my profiles";
  }

  Ran configure(const std::string& language, const std::string& rules, const Lines& options = {}) {
    edit("CMakeLists.txt", "cmake_minimum_required(VERSION 3.25)\nproject(app LANGUAGES " + language +
                               ")\nfind_package(autotune REQUIRED)\n" + rules);
    set_environment("CUDACXX", compilers.toolkit.nvcc);
    return run_with({"cmake", "-S", folder() / "my app", "-B", build_, "-G", GetParam(),
                     "-DCMAKE_PREFIX_PATH=" + (folder() / "the prefix").string()},
                    options, {});
  }

  [[nodiscard]] Ran try_build(const char* target = "all") const {
    Ran ran = run_command({"cmake", "--build", build_, "--target", target});
    ran.out += ran.err;
    // So that the next edit is later, even by a coarse clock.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return ran;
  }

  /// Builds, and says which steps ran.
  std::string build() {
    const Ran ran = try_build();
    EXPECT_EQ(ran.status, 0) << ran;
    log = ran.out;
    std::string steps;
    for (const char* step : {"tuned/first.hpp", "tuned/second.hpp", "Building"}) {
      if (log.find(step) != std::string::npos) steps += (steps.empty() ? "" : " ") + std::string(step);
    }
    return steps;
  }

  void edit(const fs::path& name, const std::string& text) const { write("my app" / name, text); }
  [[nodiscard]] std::string output() const { return run_command({build_ / "app"}, with_gpus({h100})).out; }

  std::string log;

 private:
  fs::path build_ = folder() / "the build";
};

TEST_P(AddProfile, RemakesAHeaderWhenItsInputsChangeAndOtherwiseNothing) {
  edit("first.cu", "#include \"the helper.cuh\"\n__global__ void kernel(long n, float* y) {}\n");
  edit("the helper.cuh", "");
  edit("main.cpp", R"(#include <tuned/first.hpp>
    #include <tuned/second.hpp>
    int main() { std::printf("%u %u", tuned::first(4096).block.x, tuned::second(4096).block.x); })");
  const fs::path first = write_spec("first", "", "my app/first.cu");
  write_spec("second", "", "my app/second.cu");
  const std::string second = read_file(folder() / "my app/second.tune.json");
  edit("second.tune.json", second.substr(0, second.rfind('}')) + ", // a comment\n /* and * another **/ }");
  const std::string rules = R"(add_executable(app main.cpp)
    target_link_libraries(app m)
    autotune_add_profile(app SPEC first.tune.json PROFILES "my profiles" ${strict})
    autotune_add_profile(app SPEC second.tune.json PROFILES elsewhere)
  )";
  const Ran configured = configure("CXX", rules);
  ASSERT_EQ(configured.status, 0) << configured;
  EXPECT_EQ(build(), "tuned/first.hpp tuned/second.hpp Building");
  EXPECT_EQ(output(), "256 256");
  EXPECT_EQ(build(), "");

  store(first, h100, {at(4096, winner({64}))});
  EXPECT_EQ(build(), "tuned/first.hpp Building");
  EXPECT_EQ(output(), "64 256");
  store(first, h100, {at(4096, winner({96}))});
  EXPECT_EQ(build(), "tuned/first.hpp Building");
  EXPECT_EQ(output(), "96 256");

  write_spec("second", R"("baseline": {"block_x": 128})", "my app/second.cu");
  EXPECT_EQ(build(), "tuned/second.hpp Building");
  EXPECT_EQ(output(), "96 128");
  edit("second.cu", "__global__ void kernel(long n, float* y) { *y = 1; }\n");
  EXPECT_EQ(build(), "tuned/second.hpp");  // to the same text

  edit("the helper.cuh", "struct Changed;\n");
  EXPECT_EQ(build(), "tuned/first.hpp Building");
  EXPECT_THAT(log, mentions("warning", "stale", "the helper.cuh changed"));
  EXPECT_EQ(output(), "256 128");
  EXPECT_EQ(build(), "");

  ASSERT_EQ(configure("CXX", rules, {"-Dstrict=STRICT"}).status, 0);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Ran refused = try_build();
    EXPECT_NE(refused.status, 0);
    EXPECT_THAT(refused.out, mentions("stale", "the helper.cuh changed"));
  }
  fs::remove_all(stored_in);
  EXPECT_EQ(build(), "tuned/first.hpp");
  EXPECT_EQ(build(), "");

  ASSERT_EQ(configure("CXX", rules.substr(0, rules.rfind("autotune_add_profile"))).status, 0);
  EXPECT_THAT(try_build().out, mentions("tuned/second.hpp"))
      << "the header of a spec that is gone must go too";
}

TEST_P(AddProfile, AFileThatIncludesItsOwnHeaderIsTunedWithTheTargetsFlags) {
  edit("my include/step.cuh", "constexpr float step = STEP;\n");
  edit("app.cu", R"(#include <step.cuh>
    #include <tuned/first.hpp>
    __global__ void kernel(long n, float* y) { y[threadIdx.x] += step * TILE; }
    int main(int argc, char**) {
      const auto c = tuned::first(4096);
      std::printf("%u %d %s", c.block.x, TILE, to_string(c.match));
      std::fflush(stdout);
      if (argc > 1) kernel<<<c.grid, c.block, c.shared_bytes>>>(4096, nullptr);
      return argc > 2 ? c.launch(kernel, nullptr, 4096, nullptr) : 0;
    })");
  const fs::path spec = write_spec("first", R"("macros": {"TILE": [1, 2]})", "my app/app.cu");
  const std::string rules = R"cmake(add_executable(app app.cu)
    autotune_add_profile(app SPEC first.tune.json PROFILES "my profiles" STRICT ${tune})
    target_include_directories(app PRIVATE "my include")
    target_compile_definitions(app PRIVATE "STEP=(1 + 1)")
    target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math> "SHELL:-Xcompiler -Wall")
    string(APPEND CMAKE_CUDA_FLAGS " -lineinfo --fmad=false")
  )cmake";
  const Ran configured =
      configure("CUDA", rules,
                {"-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                 "-DCMAKE_CUDA_ARCHITECTURES=90-real", has_gpu() ? "-Dtune=" : "-Dtune=TUNE"});
  ASSERT_EQ(configured.status, 0) << configured;
  EXPECT_EQ(build(), "tuned/first.hpp Building");
  EXPECT_EQ(output(), "256 1 baseline");
  if (!has_gpu()) {
    EXPECT_THAT(log, mentions("no usable GPU"));
    EXPECT_FALSE(fs::exists(stored_in));
    const Ran untuned = try_build("app_tune");
    EXPECT_NE(untuned.status, 0);
    EXPECT_THAT(untuned.out, mentions("no usable GPU"));
  }

  flags = {"--fmad=false", "--use_fast_math", "-DSTEP=(1 + 1)",
           "-I" + (folder() / "my app/my include").string()};
  const Winner fastest = winner({64}, 0, {{"TILE", 2}});
  store(spec, h100, {at(4096, fastest)}, fastest.config);
  EXPECT_EQ(build(), "tuned/first.hpp Building");
  EXPECT_THAT(log, Not(mentions("stale")));
  EXPECT_EQ(output(), "64 2 exact");
  EXPECT_EQ(build(), "");
  const Ran checked = run_autotune(
      {"check", "--spec", spec, "--profiles", stored_in, "--compile-commands", folder() / "the build"});
  EXPECT_EQ(checked.status, 0) << checked;
}

TEST_P(AddProfile, FollowsTheWholeCommandAndTheLibrariesThatAreLinked) {
  edit("app.cu", R"(
    #if !defined(BY_DIRECTORY) || !defined(BY_SOURCE) || defined(REMOVED)
    #error the flags are not the build's
    #endif
    extern __device__ float half_of(float);
    #if __CUDA_ARCH__ < 800
    __launch_bounds__(64)
    #endif
    __global__ void kernel(long n, float* y) { *y = half_of(*y); }
    int main() {})");
  edit("half.cu", "__device__ float half_of(float x) { return x * HALF; }\n");
  const fs::path spec = write_spec("first", "", "my app/app.cu");
  const std::string rules = R"cmake(set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
    add_definitions(-DBY_DIRECTORY -DREMOVED --ftz=true)
    add_executable(app app.cu)
    autotune_add_profile(app SPEC first.tune.json PROFILES "my profiles" STRICT)
    target_compile_options(app PRIVATE -UREMOVED -pedantic -g3 -pipe)
    set_target_properties(app PROPERTIES COMPILE_FLAGS "${more}")
    set_source_files_properties(app.cu PROPERTIES COMPILE_DEFINITIONS BY_SOURCE)
    add_library(half STATIC half.cu)
    target_compile_definitions(half PRIVATE HALF=0.5f)
    target_link_libraries(app PRIVATE half)
  )cmake";
  ASSERT_EQ(configure("CUDA", rules, {"-DCMAKE_CUDA_ARCHITECTURES=75"}).status, 0);
  EXPECT_EQ(try_build("app_header_first").status, 0);

  Spec parsed = parse_spec(read_json(spec, max_spec_bytes), spec.parent_path(), spec).front();
  parsed.options = options_from_file(folder() / "the build/app_autotune/flags.txt", parsed.source);
  SourceKernel kernel(parsed, compilers);
  KernelProfile entry = kernel.untuned_profile(kernel.resolve_launch(), h100);
  EXPECT_EQ(entry.baseline.config.block.x, 64U);
  EXPECT_EQ(entry.build.architecture, "compute_75");
  EXPECT_THAT(entry.build.flags,
              testing::IsSupersetOf({"--ftz=true", "--relocatable-device-code=true", "half.cu:-DHALF=0.5f"}));
  entry.baseline.blocks_per_sm = 4;
  entry.sizes = {at(4096, winner({32}))};
  save_kernel_profile(stored_in, h100, "first", entry, warn_on_stderr);
  EXPECT_EQ(try_build("app_header_first").status, 0);

  ASSERT_EQ(configure("CUDA", rules, {"-Dmore=--fmad=false"}).status, 0);
  EXPECT_THAT(try_build("app_header_first").out, mentions("stale", "--fmad=false"));
  ASSERT_EQ(configure("CUDA", rules, {"-Dmore="}).status, 0);
  EXPECT_EQ(try_build("app_header_first").status, 0);
  edit("half.cu", "__device__ float half_of(float x) { return x / 2; }\n");
  EXPECT_THAT(try_build("app_header_first").out, mentions("stale", "half.cu changed"));
}

TEST_P(AddProfile, TellsFindWhichBuildTheProgramHolds) {
  if (sanitized) GTEST_SKIP() << "an outside project cannot link instrumented archives";
  edit("main.cpp", R"(#include <autotune/lookup.hpp>
    int main() try { std::printf("%u", autotune::find("first")(4096).block.x); }
    catch (const autotune::Error& error) { std::puts(error.what()); })");
  const fs::path spec = write_spec("first", "", "my app/first.cu");
  write_spec("second", "", "my app/second.cu");
  const Ran configured = configure("CXX", R"(add_executable(app main.cpp)
    target_link_libraries(app autotune::lookup)
    autotune_add_profile(app SPEC second.tune.json PROFILES elsewhere)
    autotune_add_profile(app SPEC first.tune.json PROFILES "my profiles"))");
  ASSERT_EQ(configured.status, 0) << configured;
  set_environment("AUTOTUNE_PROFILES", stored_in);
  store(spec, h100, {at(4096, winner({64}))});
  build();
  store(spec, h100, {at(4096, winner({96}))});
  EXPECT_EQ(output(), "96") << "tuning again needs no rebuild";

  edit("first.cu", "__global__ void kernel(long n, float* y) { *y = 1; }\n");
  EXPECT_EQ(output(), "96") << "the program still holds the old kernel";
  EXPECT_THAT(build(), mentions("Building"));
  EXPECT_THAT(output(), mentions("not tuned"));
  store(spec, h100, {at(4096, winner({128}))});
  EXPECT_EQ(output(), "128");
}

TEST_P(AddProfile, NamesAMistakeWhenConfiguring) {
  write_spec("first", R"("macros": {"A": [1, 2], "TILE": [1, 2]})", "my app/first.cu");
  write_spec("second", R"("macros": {"TILE": [4, 8], "Z": [1, 2]})", "my app/second.cu");
  edit("main.cpp", "");
  edit("broken.json", "{");
  const std::string start =
      "add_executable(app main.cpp)\nadd_library(none INTERFACE)\nautotune_add_profile(app SPEC "
      "first.tune.json)\n";
  for (const auto& [arguments, message] : {std::pair("ap SPEC first.tune.json", "no target"),
                                           {"none SPEC first.tune.json", "compiles nothing"},
                                           {"app first.tune.json", "usage"},
                                           {"app SPEC missing.json", "no spec"},
                                           {"app SPEC broken.json", "broken.json"},
                                           {"app SPEC first.tune.json", "already has"},
                                           {"app SPEC second.tune.json", "TILE,"}}) {
    const Ran ran = configure("CXX", start + "autotune_add_profile(" + arguments + ")\n");
    EXPECT_NE(ran.status, 0);
    EXPECT_THAT(ran.err, mentions(message));
  }
}

INSTANTIATE_TEST_SUITE_P(, AddProfile, testing::Values("Ninja", "Unix Makefiles"),
                         [](const auto& test) { return test.index == 0 ? "Ninja" : "Makefiles"; });

}  // namespace
}  // namespace autotune::test
