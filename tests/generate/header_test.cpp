// What a generated header gives a program, and when `generate` refuses to write one.
#include "generate/header_fixture.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;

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
