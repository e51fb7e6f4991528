#include "compile/ptx.hpp"
#include "core/architectures.hpp"
#include "generate/specs.hpp"
#include "helpers/matchers.hpp"
#include "helpers/paths.hpp"
#include "helpers/program.hpp"
#include "profile/lookup/tuned_bounds.hpp"
#include "profile/profile_json.hpp"

namespace autotune::test {
namespace {

class TunedBounds : public WithSpecs {
 protected:
  TunedBounds() {
    write("kernel.cu",
          "#include <tuned/k.hpp>\nextern \"C\" __global__ void AUTOTUNE_BOUNDS(k) kernel(long n, float* y) "
          "{}\n");
    spec = write_spec("k", R"("baseline": {"block_x": 256})");
  }

  /// With no bounds, a block of 1024 wins. With them, 512 does.
  void tune_on(const char* gpu, const LaunchBounds& bounds) {
    const SizeResult result{
        .size = {{"n", 1000}},
        .baseline = {10},
        .winners = {{with_bounds({{512}}, {512, 2}), 2, 0, {5}, true}, {{{1024}}, 2, 0, {8}, true}}};
    store(spec, describe_gpu(gpu).model, {result},
          bounds.are_set() ? std::optional(with_bounds({{256}}, bounds)) : std::nullopt);
  }

  LaunchBounds compiled_for(const std::string& architecture, const std::string& flag = "-O3") {
    generated = run_autotune({"generate", "--spec", spec, "--output", folder() / "tuned/k.hpp"});
    const Ran ran = run_command({compilers.toolkit.nvcc, "-std=c++17", "-ptx", "-arch=" + architecture, flag,
                                 "-I.", "-I", source_root() / "tuner/include", "kernel.cu"},
                                {folder()});
    EXPECT_EQ(ran.status, 0) << ran << generated;
    return read_ptx(read_file(folder() / "kernel.ptx"), "kernel").bounds;
  }

  Json block_for(const std::string& gpu, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"lookup", "--json", "--size", "1000", "--gpu", gpu});
    return Json::parse(run_autotune(arguments, {folder()}).out)["block"][0];
  }

  fs::path spec;
  Ran generated;
};

TEST_F(TunedBounds, ReachOnlyTheirArchitectureAndEveryLookupFitsThem) {
  EXPECT_EQ(compiled_for("sm_90"), LaunchBounds{});
  tune_on("h100", {512, 2});
  tune_on("a100", {});
  EXPECT_EQ(compiled_for("sm_90"), (LaunchBounds{512, 2}));
  EXPECT_EQ(compiled_for("sm_90", "-G"), LaunchBounds{});
  EXPECT_EQ(compiled_for("sm_80"), LaunchBounds{});
  EXPECT_EQ(block_for("h100", {"--spec", spec}), 512);
  EXPECT_EQ(block_for("a100", {"--spec", spec}), 1024);
  EXPECT_EQ(block_for("a100", {"--kernel", "k"}), 256) << "find cannot know the program's bounds";
}

TEST_F(TunedBounds, TwoGpusOfOneArchitectureMustAgree) {
  tune_on("h100", {512, 2});
  tune_on("h200", {});
  EXPECT_EQ(compiled_for("sm_90"), LaunchBounds{});
  EXPECT_THAT(generated.err, mentions("compute_90 gets no launch bounds"));
  EXPECT_EQ(block_for("h100", {"--spec", spec}), 1024);
}

TEST(StoredBounds, MustAllowTheBaselinesBlock) {
  const auto read_with_baseline = [](unsigned block) {
    const KernelProfile profile{.rule = {.axes = {"n"}, .extent = {"n"}},
                                .baseline = {{{block}}, 1},
                                .tuned_build = Fallback{with_bounds({{128}}, {256, 1}), 1}};
    const Json document = json_of(profile);
    return read_entry(Field(document, "profile"));
  };
  EXPECT_EQ(read_with_baseline(256).tuned_build.value().config.bounds.max_threads, 256);
  EXPECT_THAT([&] { (void)read_with_baseline(512); },
              testing::ThrowsMessage<BadInput>(mentions("its baseline is larger than its bounds allow")));
}

TEST(SettlingBounds, NoLookupGivesABlockThatTheyForbid) {
  const auto entry = [](const char* gpu, unsigned baseline, const LaunchBounds& bounds) {
    KernelProfile profile{
        .build = {.architecture = "sm_90"}, .baseline = {{{baseline}}}, .sizes = {{}}, .takes_bounds = true};
    if (bounds.are_set()) profile.tuned_build = {with_bounds({{baseline}}, bounds)};
    return StoredProfile{describe_gpu(gpu).model, profile};
  };
  for (const std::uint64_t largest_baseline : {256U, 1024U}) {
    StoredProfile tuned = entry("h100", 256, {256, 1});
    EXPECT_EQ(settle_bounds({&tuned}, largest_baseline, warn_on_stderr).empty(), largest_baseline > 256);
  }
  const auto found = limit_to_baseline_block({entry("h200", 1024, {}), entry("h100", 256, {256, 1})});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].profile.baseline.config.block, Dims{256});
}

}  // namespace
}  // namespace autotune::test
