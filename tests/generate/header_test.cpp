// Generated headers, compiled and run.
#include <fmt/ranges.h>

#include <random>

#include "generate/specs.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Lines strict(const char* compiler) {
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
    EXPECT_THAT(ran.err, IsEmpty());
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

  /// What `find` gives at n=4096, in a program that states the build of these flags.
  static std::string find_in_build(const fs::path& spec, const std::string& name, const Lines& build_flags) {
    const Ran ids = run_with({program_path(), "generate", "--spec", spec, "--build-id"}, build_flags, {});
    return run_helper("build:" + std::string(trim(ids.out)), name, {"4096"}, with_gpus({h100})).out;
  }

 private:
  std::string includes_;
};

/// What `autotune lookup` says, as a program prints it.
std::string ask_the_command(const Lines& arguments) {
  const Ran ran = run_with({program_path(), "lookup", "--json"}, arguments, {});
  if (ran.status != 0)
    return "error: " + std::string(trim(ran.err.substr(ran.err.find("cannot be launched"))));
  const Json json = Json::parse(ran.out);
  if (json["empty"]) return "empty";
  return fmt::format("{} {} {} {}", fmt::join(json["grid"].get<std::vector<long>>(), "x"),
                     fmt::join(json["block"].get<std::vector<long>>(), "x"), json["shared_bytes"].get<long>(),
                     json["match"].get<std::string>());
}

/// Random profiles for a kernel with a parameter, and for one with two axes and two variants.
class Agreement : public Header {
 protected:
  struct Kernel {
    std::string name;
    fs::path spec;
    bool is_image;
  };

  Agreement() {
    const fs::path line = write_spec("line", R"json("kernel": "kernel<ITEMS>", "params": {"ITEMS": [1, 2, 4]},
      "threads": ["ceil_div(n, ITEMS)"], "shared_bytes": "block_x * 4", "where": ["n > 64 or block_x <= 256"])json");
    const fs::path image =
        write_spec("image", R"("kernel": "kernel<T, ITEMS>", "params": {"ITEMS": [1, 2, 4]},
      "sizes": [{"n": 100, "m": 100}], "axes": ["n", "m"], "threads": ["n", "m"],
      "variants": {"float": {"T": "float"}, "u8": {"T": "unsigned char"}})");
    kernels = {{"line", line, false}, {"image.float", image, true}, {"image.u8", image, true}};
    for (const GpuModel& gpu : {h100, a100}) {
      store(line, gpu, random_results(false));
      for (const std::size_t variant : {0, 1}) store(image, gpu, random_results(true), {}, variant);
    }
    generate(line);
    generate(image);
  }

  Lines random_sizes(bool is_image) {
    Lines sizes = is_image ? Lines{"0,5", "64,64", "4096,4096", "5,-1"} : Lines{"0", "64", "4096", "-1"};
    while (sizes.size() < 200)
      sizes.push_back(std::to_string(any_size(42)) + (is_image ? ',' + std::to_string(any_size(22)) : ""));
    return sizes;
  }

  unsigned below(unsigned limit) { return random_() % limit; }

  std::vector<Kernel> kernels;

 private:
  std::int64_t any_size(unsigned most_bits) {
    const unsigned bits = 1 + below(most_bits);
    return static_cast<std::int64_t>(random_() >> (64 - bits));
  }

  std::vector<SizeResult> random_results(bool is_image) {
    std::vector<SizeResult> results;
    for (const std::int64_t n : {64, 4096, 1 << 20}) {
      SizeResult& result =
          results.emplace_back(at(is_image ? Values{{"n", n}, {"m", n}} : Values{{"n", n}}, {}));
      for (const int items : {2 << below(2), 1}) {
        if (below(5) == 0) continue;
        const Dims block = is_image ? Dims{8U << below(4), 1U << below(5)} : Dims{32 * (1 + below(32))};
        result.winners.push_back(
            winner(block, is_image ? 0 : static_cast<int>(below(3)), {{"ITEMS", items}}));
        result.winners.back().valid_at_other_sizes = below(4) > 0;
      }
    }
    return results;
  }

  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): the same on every run
};

TEST_F(Agreement, TheCommandTheLibraryAndTheHeaderGiveOneAnswer) {
  ASSERT_NO_FATAL_FAILURE(build(R"(
    const auto ask = [&](const auto& kernel, auto... sizes) {
      if (mode.back() != '+') return answer(kernel(sizes...));
      std::string text = "empty";
      kernel.on(0)(sizes..., [&](auto c) {
        static_assert(c.ITEMS >= 1 && c.block.x == c.block_x);
        text = c.block == static_cast<autotune::Config&>(c).block ? answer(c) : "the constant block differs";
      });
      return text;
    };
    if (mode[0] == 'l') return ask(tuned::line, s[0]);
    return mode[6] == 'f' ? ask(tuned::image::float_, s[0], s[1]) : ask(tuned::image::u8, s[0], s[1]);)"));

  std::string seen;
  for (const auto& [alias, gpu] :
       {std::pair("h100", h100), {"h100-pcie", h100_pcie}, {"a100", a100}, {"t4", t4}}) {
    for (const auto& [name, spec, is_image] : kernels) {
      SCOPED_TRACE(name + " on " + alias);
      const Lines sizes = random_sizes(is_image);
      const Lines plain = ask(gpu, sizes, name);
      const Lines any = ask(gpu, sizes, name + '+');
      ASSERT_EQ(any.size(), sizes.size());
      ASSERT_EQ(lines_of(run_helper("find", name, sizes, with_gpus({gpu})).out), plain);
      ASSERT_EQ(lines_of(run_helper("c", name, sizes, with_gpus({gpu})).out), plain);
      seen += fmt::format("{} {}", fmt::join(any, " "), any == plain ? "" : "another instantiation");

      for (const unsigned i : {below(3), 4 + below(196), 4 + below(196), 4 + below(196)}) {
        const Lines axes = split(sizes[i], ',');
        const std::string size = "n=" + axes[0] + (is_image ? ",m=" + axes[1] : "");
        const auto without_name = [](const std::string& text) {
          return text.starts_with("error") ? "error: " + text.substr(text.find("cannot be launched")) : text;
        };
        Lines arguments{"--gpu", alias, "--size", size, "--kernel", name, "--plain"};
        EXPECT_EQ(ask_the_command(arguments), without_name(plain[i])) << size;
        arguments.back() = "--spec=" + spec.string();
        EXPECT_EQ(ask_the_command(arguments), without_name(any[i])) << size;
      }
    }
  }
  EXPECT_THAT(seen, mentions("exact", "near_size", "near_gpu", "baseline", "empty", "error",
                             "another instantiation"));
}

TEST_F(Header, FollowsTheMacrosThatTheFileIsBuiltWith) {
  const fs::path spec =
      write_spec("tiled", R"json("macros": {"TILE": [2, 4, 8]}, "threads": ["ceil_div(n, TILE)"])json");
  const Winner fastest = winner({32}, 0, {{"TILE", 4}});
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64}, 0, {{"TILE", 2}})})}, fastest.config);
  generate(spec);
  EXPECT_EQ(run_autotune({"generate", "--spec", spec, "--defines"}).out, "-DTILE=4\n");

  for (const auto& [flag, expected] : {std::pair("-DTILE=4", "32x1x1 32x1x1 0 exact"),
                                       {"-DTILE=2", "32x1x1 64x1x1 0 exact"},
                                       {"-DTILE=1", "16x1x1 256x1x1 0 baseline"},
                                       {"-UTILE", "8x1x1 256x1x1 0 baseline"}}) {
    build("return answer(tuned::tiled(s[0]));", {flag});
    EXPECT_THAT(ask(h100, {"4096"}), ElementsAre(expected)) << flag;
  }
}

TEST_F(Header, TakesTheSourcesDefaultForAMacroThatIsNotDefined) {
  const auto generate_with_default = [&](const std::string& value) {
    write("kernel.cu",
          "#ifndef TILE\n#define TILE " + value + "\n#endif\n__global__ void kernel(long n, float* y) {}\n");
    generate(write_spec("tiled", R"json("macros": {"TILE": [8, 2]}, "threads": ["ceil_div(n, TILE)"])json"));
  };
  generate_with_default("(2u)");
  build("return answer(tuned::tiled(s[0]));");
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("8x1x1 256x1x1 0 baseline"));

  generate_with_default("sizeof(short)");
  const Lines compile{
      "g++", "-std=c++17", "-E", "-I", source_root() / "tuner/include", folder() / "tuned/tiled.hpp"};
  EXPECT_THAT(run_with(compile, {}, {}).err, mentions("define TILE before including this header"));
  EXPECT_EQ(run_with(compile, {"-DTILE=2"}, {}).status, 0);

  write("kernel.cu", "__global__ void kernel(long n, float* y) {\n#if TILE\n*y = 1;\n#endif\n}\n");
  generate(folder() / "tiled.tune.json");
  EXPECT_THAT(run_with(compile, {}, {}).err, mentions("define TILE before including this header"));
}

TEST_F(Header, TheStatedBuildGivesFindTheProgramsMacros) {
  write("kernel.cu", "#ifndef TILE\n#define TILE 1\n#endif\n__global__ void kernel(long n, float* y) {}\n");
  const fs::path spec =
      write_spec("tiled", R"json("macros": {"TILE": [8, 2, 1]}, "threads": ["ceil_div(n, TILE)"])json");
  const Winner fastest = winner({32}, 0, {{"TILE", 2}});
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64}, 0, {{"TILE", 8}})})}, fastest.config);
  const auto find_with = [&](const Lines& build_flags) { return find_in_build(spec, "tiled", build_flags); };
  const std::string header = "--macros-output=" + (folder() / "macros.h").string();
  EXPECT_EQ(find_with({header}), "64x1x1 32x1x1 0 exact\n");
  EXPECT_EQ(find_with({"-DTILE=2"}), "64x1x1 32x1x1 0 exact\n");
  EXPECT_EQ(find_with({header, "-DTILE=8"}), "8x1x1 64x1x1 0 exact\n");
  EXPECT_EQ(find_with({}), "16x1x1 256x1x1 0 baseline\n");
  EXPECT_THAT(find_with({"-DTILE=1+1"}), mentions("error:", "'TILE'", "plain number"));
}

TEST_F(Header, NeitherItNorFindGivesTheBaselinesBlockToAKernelThatAMacroTiesToAnother) {
  write("kernel.cu", R"(#ifndef BLOCK
    #define BLOCK 128
    #endif
    #ifndef STEP
    #define STEP (1 + 1)
    #endif
    __global__ void kernel(long n, float* y) { y[blockIdx.x * BLOCK + threadIdx.x] = STEP; })");
  const fs::path spec = write_spec("tied", R"("macros": {"BLOCK": [256, 128], "STEP": [2, 3]})");
  store(spec, h100, {at({{"n", 4096}}, {})});
  generate(spec);
  const Lines compile{"g++",
                      "-std=c++17",
                      "-fsyntax-only",
                      "-I",
                      source_root() / "tuner/include",
                      folder() / "tuned/tied.hpp"};
  EXPECT_THAT(run_with(compile, {}, {}).err, mentions("block follows BLOCK"));
  EXPECT_EQ(run_with(compile, {"-DBLOCK=256", "-DSTEP=3"}, {}).status, 0);
  EXPECT_THAT(find_in_build(spec, "tied", {}), mentions("error:", "block follows BLOCK"));
  EXPECT_EQ(find_in_build(spec, "tied", {"-DBLOCK=256"}), "16x1x1 256x1x1 0 exact\n");
}

TEST_F(Header, IsRefusedWhileADefaultBaselineBreaksTheKernelsTie) {
  store(write_spec("tied", ""), h100, {at({{"n", 4096}}, {})});  // An earlier kernel had the same name.
  write("kernel.cu", "__global__ void kernel(long n, float* y) { y[blockIdx.x * 128 + threadIdx.x] = 1; }\n");
  const Ran refused = run_autotune({"generate", "--spec", write_spec("tied", "")});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, mentions(R"("baseline": {"block_x": 128})"));
  EXPECT_EQ(run_autotune({"lookup", "--spec", folder() / "tied.tune.json", "--size", "4096"}).status, 2);
  EXPECT_EQ(
      run_autotune({"generate", "--spec", write_spec("tied", R"("baseline": {"block_x": 128})")}).status, 0);
}

TEST_F(Header, HasAGuessedBaselineOnlyOnceTuningHasConfirmedIt) {
  const fs::path spec = write_spec("guessed", R"("baseline": "guess")");
  const Ran refused = run_autotune({"generate", "--spec", spec});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, mentions("is a guess", "Tune it first", "\"block_x\""));
  store(spec, h100, {at({{"n", 4096}}, {})});
  generate(spec);
  write("kernel.cu", "__global__ void kernel(long n, float* y) {}  // edited\n");
  EXPECT_EQ(run_autotune({"generate", "--spec", spec}).status, 0) << "a stale profile must not stop a build";
}

TEST_F(Header, GivesTheLambdaTheTypeAndTheConstantThatWon) {
  const fs::path spec = write_spec("named", R"json("kernel": "kernel<INDEX, ORDER>",
      "params": {"INDEX": ["unsigned char", "Size"], "ORDER": ["Order::rows", "Order::columns"]})json");
  const Values params{with_cpp_name("INDEX", "Size"), with_cpp_name("ORDER", "Order::columns")};
  store(spec, h100, {at({{"n", 4096}}, {winner({64}, 0, params)})});
  generate(spec);
  // autotune has a Size of its own.
  const fs::path names = write("names.hpp", "using Size = short;\nenum class Order { rows, columns };\n");
  build(R"(std::string text;
    tuned::named(s[0], [&](auto c) {
      text = std::to_string(sizeof(typename decltype(c)::INDEX)) + (c.ORDER == Order::rows ? " rows " : " columns ") + answer(c);
    });
    return text + ", " + answer(tuned::named(s[0]));)",
        {"-include", names});
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("2 columns 64x1x1 64x1x1 0 exact, 16x1x1 256x1x1 0 exact"));
}

TEST_F(Header, GivesAMisalignedPointerTheWinnerOfThePlainForm) {
  const fs::path spec = write_spec("wide", R"json("kernel": "kernel<WIDTH>", "params": {"WIDTH": [1, 4]},
      "threads": ["ceil_div(n, WIDTH)"])json");
  const Winner wide = winner({64}, 0, {{"WIDTH", 4}});
  store(spec, h100,
        {at({{"n", 4096}}, {wide}), at({{"n", 65536}}, {wide, winner({128}, 0, {{"WIDTH", 1}})})});
  generate(spec);
  build(R"(alignas(32) static float data[16];
    const float* const slice = data + std::stoi(mode);
    std::string text;
    tuned::wide(s[0], data, slice, nullptr, [&](auto c) { text += std::to_string(c.WIDTH) + " " + answer(c); });
    return text;)");
  for (const char* offset : {"0", "8"}) {
    EXPECT_THAT(ask(h100, {"4096", "65536"}, offset),
                ElementsAre("4 16x1x1 64x1x1 0 exact", "4 256x1x1 64x1x1 0 exact"));
  }
  for (const char* offset : {"1", "2", "4"}) {
    EXPECT_THAT(ask(h100, {"4096", "65536"}, offset),
                ElementsAre("1 16x1x1 256x1x1 0 exact", "1 512x1x1 128x1x1 0 exact"));
  }
}

TEST_F(Header, GivesTheLambdaTheKernelThatWonWithItsOwnGrid) {
  const fs::path spec = write_spec("raced", R"json("kernel": "narrow", "params": {"T": ["float", "Size"]},
      "alternatives": [{"kernel": "wide<T>", "threads": ["n", 8]}])json");
  store(spec, h100,
        {at({{"n", 4096}},
            {winner({64, 2}, 0, {with_cpp_name("kernel", "wide"), with_cpp_name("T", "Size")})})});
  generate(spec);
  const fs::path names = write("names.hpp", R"(using Size = short;
      inline int narrow() { return 1; }
      template <class T> int wide() { return 10 * sizeof(T); })");
  build(R"(std::string text;
    tuned::raced(s[0], [&](auto c) { text = std::to_string(c.kernel()) + " " + answer(c); });
    return text + ", " + answer(tuned::raced(s[0]));)",
        {"-include", names});
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("20 64x4x1 64x2x1 0 exact, 16x1x1 256x1x1 0 exact"));
}

TEST_F(Header, FollowsAMacroWhoseValueIsAName) {
  const fs::path spec = write_spec("typed", R"("macros": {"REAL": ["float", "double"]})");
  const Winner fastest = winner({32}, 0, {with_cpp_name("REAL", "double")});
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64}, 0, {with_cpp_name("REAL", "float")})})},
        fastest.config);
  generate(spec);
  EXPECT_EQ(run_autotune({"generate", "--spec", spec, "--defines"}).out, "-DREAL=double\n");
  for (const auto& [flag, expected] : {std::pair("-DREAL=double", "128x1x1 32x1x1 0 exact"),
                                       {"-DREAL=float", "64x1x1 64x1x1 0 exact"},
                                       {"-DREAL=long double", "16x1x1 256x1x1 0 baseline"},
                                       {"-UREAL", "16x1x1 256x1x1 0 baseline"}}) {
    build("return answer(tuned::typed(s[0]));", {flag});
    EXPECT_THAT(ask(h100, {"4096"}), ElementsAre(expected)) << flag;
  }
}

TEST_F(Header, ServesARegisterLimitOnlyToABuildThatHasIt) {
  const fs::path spec = write_spec("tight", R"("max_registers": [0, 32])");
  Winner fastest = winner({1024});
  fastest.config.max_registers = 32;
  store(spec, h100, {at({{"n", 4096}}, {fastest, winner({64})})}, fastest.config);
  generate(spec);
  EXPECT_EQ(run_autotune({"generate", "--spec", spec, "--defines"}).out,
            "-DAUTOTUNE_MAX_REGISTERS_tight=32 --maxrregcount=32\n");
  build("return answer(tuned::tight(s[0]));");
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("64x1x1 64x1x1 0 exact"));
  build("return answer(tuned::tight(s[0]));", {"-DAUTOTUNE_MAX_REGISTERS_tight=32"});
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("4x1x1 1024x1x1 0 exact"));
}

TEST_F(Header, GivesTheBaselineToADeviceDebugBuild) {
  const fs::path spec = write_spec("wide", "");
  store(spec, h100, {at(4096, winner({1024}))});
  generate(spec);
  build("return answer(tuned::wide(s[0]));", {},
        {compilers.toolkit.nvcc, "-G", "-x", "cu", "-Werror", "all-warnings"});
  EXPECT_THAT(ask(h100, {"4096"}), ElementsAre("16x1x1 256x1x1 0 baseline"));
}

TEST_F(Header, LeavesOutAStaleProfileWithAWarningOrRefusesIt) {
  const fs::path spec = write_spec("edited", "");
  const std::string untuned = run_autotune({"generate", "--spec", spec}).out;
  store(spec, h100, {at(4096, winner({1024}))});
  EXPECT_NE(run_autotune({"generate", "--spec", spec}).out, untuned);
  write("kernel.cu", "__global__ void kernel(long n, float* y) { *y = 1; }\n");
  const Ran ran = run_autotune({"generate", "--spec", spec});
  EXPECT_EQ(ran.out, untuned);
  EXPECT_THAT(lines_of(ran.err), ElementsAre(mentions("warning", "stale", "kernel.cu changed")));
  EXPECT_EQ(run_autotune({"generate", "--spec", spec, "--strict"}).status, 1);
}

TEST_F(Header, TextStaysTextUnderBothCompilers) {
  const GpuModel gpu{"a\"; */ ?\?/\\\n#error \xC3\xA9 %s )\" \\", 90, 132};
  const fs::path spec = write_spec("odd", R"("where": ["n\t!=\n7"])");
  store(spec, gpu, {at(4096, winner({1024}))});
  generate(spec);
  generate(write_spec("untuned", R"("macros": {"TILE": [1, 2]})"));
  for (const char* compiler : {"g++", "clang++"}) {
    if (!is_installed(compiler)) GTEST_SKIP() << "needs " << compiler;
    build("tuned::untuned(s[0], [](auto) {}); return answer(tuned::odd(s[0]));",
          {"-DTILE=2", "-include", "autotune/lookup.hpp", "-include", "autotune/tune.hpp"}, strict(compiler));
    EXPECT_THAT(ask(gpu, {"4096"}), ElementsAre("4x1x1 1024x1x1 0 exact"));
    EXPECT_THAT(fmt::to_string(fmt::join(ask(gpu, {"7"}), "\n")), mentions("\"n\t!=\n7\" is false"));
  }
}

TEST_F(Header, RefusesAParameterThatWouldHideAMember) {
  const Ran ran =
      run_autotune({"generate", "--spec",
                    write_spec("clash", R"("kernel": "kernel<match>", "params": {"match": [1, 2]})")});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, mentions("'match'", "rename"));
}

}  // namespace
}  // namespace autotune::test
