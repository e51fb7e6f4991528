#include "cli/cli.hpp"
#include "engine/config_space.hpp"
#include "helpers/python.hpp"
#include "spec/spec_file.hpp"
#include "support/folders.hpp"

namespace autotune::test {
namespace {

constexpr const char* tiled_kernel = R"(
__constant__ float weights[3];
__global__ void smooth(float* out, const float* in, const float* weights_too, int n) {
  __shared__ float cache[block_size_x];
  for (int t = 0; t < tile; ++t) {
    const int i = (blockIdx.x * tile + t) * block_size_x + threadIdx.x;
    cache[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (i < n) out[i] = cache[threadIdx.x] * weights[1];
  }
})";

constexpr const char* tiled_description = R"json({
  "General": {"BenchmarkName": "smooth"},
  "ConfigurationSpace": {
    "TuningParameters": [
      {"Name": "block_size_x", "Type": "int", "Values": "[16] + [32 * i for i in range(1, 5)]", "Default": 64},
      {"Name": "tile", "Type": "int", "Values": "list(range(1, 5))", "Default": 2},
      {"Name": "width", "Type": "int", "Values": "[3]"}],
    "Conditions": [{"Expression": "32 <= block_size_x * tile <= 256", "Parameters": ["block_size_x", "tile"]},
                   {"Expression": "block_size_x / tile >= 10.5", "Parameters": ["block_size_x", "tile"]}]},
  "KernelSpecification": {
    "Language": "CUDA", "KernelName": "smooth", "KernelFile": "smooth.cu", "CompilerOptions": ["-std=c++11"],
    "LocalSize": {"X": "block_size_x", "Y": "1"}, "ProblemSize": [4096], "GridDivX": ["block_size_x", "tile"],
    "SharedMemory": 0, "Stream": null,
    "Arguments": [
      {"Name": "out", "Type": "float", "MemoryType": "Vector", "AccessType": "WriteOnly", "FillType": "Constant",
       "FillValue": 0.0, "Size": "ProblemSize[0]"},
      {"Name": "in", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "FillType": "Random",
       "Size": "ProblemSize[0] + max(width) - 1"},
      {"Name": "weights", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "MemType": "Constant",
       "FillType": "Constant", "FillValue": 0.25, "Size": 3},
      {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 4096}]}})json";

class ImportT1 : public Cli {
 protected:
  ImportT1() { write("smooth.cu", tiled_kernel); }

  /// Each is a JSON merge patch: of the space, of the kernel, of the whole.
  void describe(const std::string& space, const std::string& kernel = "{}",
                const std::string& whole = "{}") const {
    Json description = Json::parse(tiled_description);
    description["ConfigurationSpace"].merge_patch(Json::parse(space));
    description["KernelSpecification"].merge_patch(Json::parse(kernel));
    description.merge_patch(Json::parse(whole));
    write("t1.json", description.dump());
  }

  /// Also holds the count against a plain walk over the space of the spec as written.
  Json imported(const std::string& file = "t1.json") const {
    fs::remove(folder() / "spec.json");  // an import never replaces a spec
    Json result = json(fmt::format("import '{}' -o spec.json", file));
    EXPECT_EQ(read_json(folder() / "spec.json", max_spec_bytes), result["spec"]);
    Json spec = result["spec"];
    if (!fs::exists(folder() / spec["source"].get<std::string>())) spec["source"] = "smooth.cu";
    std::uint64_t configs = 0;
    for (const Spec& variant : parse_spec(spec, folder(), "spec.json")) {
      const SpecFormulas spec_formulas(variant, 1);
      const Gpu gpu;
      const Space space = space_of(variant, spec_formulas, gpu, variant.sizes.front(), nullptr);
      for (std::uint64_t i = 0, size = space.size(); i < size; ++i)
        configs += space.admits(space.at(i)) ? 1 : 0;
      EXPECT_TRUE(space.contains(point_of(variant.baseline))) << variant.name;
    }
    EXPECT_EQ(result["configs"], configs);
    return result;
  }

  static void expect_json(const Json& found, const std::string& wanted) {
    EXPECT_EQ(nlohmann::json(found), nlohmann::json::parse(wanted));
  }

  static std::string lost(const Json& result) { return result["not_carried"].dump(); }

  /// Null without Kernel Tuner.
  static Json peer_count(const fs::path& file) {
    constexpr const char* script = R"(
import json, sys
from kernel_tuner.searchspace import Searchspace
space = json.load(open(sys.argv[1]))["ConfigurationSpace"]
values = {p["Name"]: eval(p["Values"]) for p in space["TuningParameters"]}
print(Searchspace(values, [c["Expression"] for c in space["Conditions"]], max_threads=1024).size)
)";
    const std::string python = python_with("kernel_tuner");
    if (python.empty()) return nullptr;
    const Ran ran = run_command({python, "-c", script, file});
    EXPECT_EQ(ran.status, 0) << ran;
    return Json::parse(ran.out);
  }
};

TEST_F(ImportT1, MakesASpecThatCompilesAndFitsItsKernel) {
  describe("{}");
  const Json result = imported();
  expect_json(result, R"json({"configs": 11, "not_carried": [], "spec": {
    "source": "smooth.cu", "kernel": "smooth", "flags": ["-std=c++11"], "sizes": [{"n": 4096}],
    "args": [{"name": "out", "type": "float32", "count": "n", "fill": 0.0, "access": "out"},
             {"name": "in", "type": "float32", "count": "n + 3 - 1", "access": "in"},
             {"name": "weights_arg", "type": "float32", "count": 3, "fill": 0.25, "access": "in"},
             {"name": "n", "type": "int32", "value": 4096}],
    "symbols": [{"name": "weights", "type": "float32", "count": 3, "fill": 0.25}],
    "grid": ["ceil_div(n, block_size_x * tile)"],
    "block": {"x": [16, 32, 64, 96, 128], "y": [1], "z": [1]},
    "params": {"width": [3]}, "macros": {"block_size_x": [16, 32, 64, 96, 128], "tile": [1, 2, 3, 4]},
    "where": ["block_x == block_size_x", "32 <= block_size_x * tile and block_size_x * tile <= 256",
              "block_size_x * 2 >= 21 * tile"],
    "baseline": {"block_size_x": 64, "tile": 2, "width": 3, "block_x": 64, "block_y": 1, "block_z": 1}}})json");
  const Ran ran = run("occupancy --spec spec.json --gpu h100");
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_F(ImportT1, TheSpecAloneGoesToStdoutAndItsPathsFollowIt) {
  describe("{}", "{}", R"({"Search": {"Name": "genetic_algorithm"}})");
  const Ran ran = run("import t1.json --kernel blur");
  EXPECT_EQ(Json::parse(ran.out)["name"], "blur");
  EXPECT_THAT(ran.err, mentions("Not carried over:\n  Search", "11 configs"));
  EXPECT_EQ(json("import t1.json -o specs/k.json")["spec"]["source"], "../smooth.cu");
  EXPECT_FALSE(fs::exists(profiles()));
  for (const char* input : {"t1.json", "smooth.cu", "specs/k.json"})
    expect_error(fmt::format("import t1.json -o {}", input), {"would replace"});
  expect_error("import t1.json --kernel a/b", {"a/b", "letters"});
}

TEST_F(ImportT1, ABlockSizeIsAMacroOnlyIfTheKernelUsesIt) {
  write("smooth.cu",
        "#define tile 2\n__global__ void smooth() { int a[block_size_y + kernel_tuner + grid_size_x]; }");
  describe("{}");
  Json result = imported();
  expect_json(result["spec"]["macros"], R"({"tile": [1, 2, 3, 4]})");
  expect_json(result["spec"]["defines"], R"({"kernel_tuner": 1, "block_size_y": 1})");
  EXPECT_EQ(result["spec"]["grid"][0], "ceil_div(n, block_x * tile)");
  EXPECT_EQ(result["configs"], 11);
  EXPECT_THAT(lost(result), mentions("#ifndef tile", "smooth.cu:1", "grid_size_x"));

  fs::remove(folder() / "smooth.cu");
  result = json("import t1.json");
  EXPECT_EQ(result["spec"]["macros"].size(), 3);
  EXPECT_EQ(result["configs"], 11);
  EXPECT_THAT(lost(result), mentions("KernelFile", "smooth.cu"));
}

TEST_F(ImportT1, WithoutAProblemSizeTheGridIsTheGlobalSize) {
  const auto spec_with = [&](const std::string& type) {
    describe(R"({"Conditions": null})",
             R"({"ProblemSize": null, "Arguments": [], "GlobalSizeType": ")" + type + R"(",
      "LocalSize": {"X": "block_size_x * 4 * tile"}, "GlobalSize": {"X": "8192 / tile", "Y": "2"}})");
    const Json result = imported();
    EXPECT_EQ(result["configs"], 16) << "a block has at most 1024 threads";
    EXPECT_THAT(lost(result), mentions("ProblemSize", "Arguments"));
    return result["spec"];
  };
  expect_json(spec_with("CUDA")["grid"], R"(["8192 // tile", 2])");
  expect_json(spec_with("OpenCL")["grid"],
              R"x(["ceil_div(8192 // tile, block_x)", "ceil_div(2, block_y)"])x");
}

TEST_F(ImportT1, StringsAndFloatsBecomeVariants) {
  write("smooth.cu", "T, scale, eps");
  describe(R"json({"TuningParameters": [{"Name": "block_size_x", "Values": "[32, 64, 128]"},
      {"Name": "T", "Values": "['float', 'double']"}, {"Name": "scale", "Values": "[0.5, 2.0]"},
      {"Name": "eps", "Values": "[1e-3]"}, {"Name": "width", "Values": [3]}],
    "Conditions": [{"Expression": "T == 'float' or block_size_x * scale <= 32"},
                   {"Expression": "eps < 1"}]})json",
           R"({"GridDivX": null, "KernelName": "smooth<T, block_size_x>"})");
  const Json result = imported();
  EXPECT_EQ(result["configs"], 8);
  EXPECT_EQ(result["spec"]["kernel"], "smooth<T, block_x>");
  expect_json(result["spec"]["defines"], R"({"T": "T", "scale": "scale", "eps": "0.001"})");
  const std::vector<Spec> variants = parse_spec(result["spec"], folder(), "spec");
  ASSERT_EQ(variants.size(), 3) << "no config has double and 2.0";
  EXPECT_EQ(variants[2].name, "smooth.T_double_scale_0_5");
  EXPECT_THAT(variants[2].options.defines, testing::ElementsAre("T=double", "scale=0.5", "eps=0.001"));
  EXPECT_THAT(lost(result), mentions("Values of T", "variants"));
}

TEST_F(ImportT1, TheBaselineIsTheConfigNearestTheDefaults) {
  // Only the second condition keeps the first from dividing by 0.
  describe(R"json({"Conditions": [{"Expression": "block_size_x % (tile - 2) == 0"},
                                  {"Expression": "tile not in (1, 2)"}]})json");
  const Json result = imported();
  EXPECT_EQ(result["spec"]["baseline"]["block_x"], 64);
  EXPECT_THAT(lost(result), mentions("Default", "tile=3"));
}

TEST_F(ImportT1, ArgumentsOfEveryKind) {
  describe("{}", R"({"SharedMemory": 16, "Arguments": [
      {"Name": "v", "Type": "float16", "MemoryType": "Vector", "Size": 2, "FillType": "BinaryRaw", "RandomSeed": 1},
      {"Type": "double2", "MemoryType": "Scalar", "FillValue": 1.5},
      {"Name": "s", "Type": "half", "MemoryType": "Local", "Size": "tile"},
      {"Name": "c", "Type": "custom", "TypeSize": 12, "MemoryType": "Vector", "Size": 5},
      {"Name": "k", "Type": "uint8", "MemoryType": "Symbol", "FillValue": 7}],
    "ReferenceArguments": [{"Name": "r", "TargetName": "v", "FillType": "Script",
                            "ValidationMethod": "SideBySideComparison", "ValidationThreshold": 0.5}]})");
  const Json result = imported();
  expect_json(result["spec"]["args"], R"([
    {"name": "v", "type": "float32", "count": "2 * 16", "access": "inout", "rtol": 0, "atol": 0.5},
    {"name": "arg2", "fields": [{"type": "float64", "value": 1.5}, {"type": "float64", "value": 1.5}]},
    {"name": "c", "type": "uint8", "count": "5 * 12", "fill": 0, "access": "inout"}])");
  expect_json(result["spec"]["symbols"], R"([{"name": "k", "type": "uint8", "fill": 7}])");
  EXPECT_EQ(result["spec"]["shared_bytes"], "16 + (tile * 2)");
  EXPECT_THAT(lost(result), mentions("BinaryRaw", "v.RandomSeed", "type of c", "reference for v"));
}

TEST_F(ImportT1, NamesWhatCannotCarryOver) {
  write("smooth.cu", "block_size_x tile waves loop_unroll_factor_x");
  describe(R"json({"TuningParameters": [{"Name": "block_size_x", "Values": "[32, 64]", "Default": 48},
      {"Name": "tile", "Values": "open('made-by-python', 'w')", "Default": 2}, {"Name": "waves", "Values": "[1, 2]"},
      {"Name": "width", "Values": "[3]"}, {"Name": "loop_unroll_factor_x", "Values": "[0]"}],
    "Conditions": [{"Expression": "is_prime(waves)"}, {"Expression": "waves < tile"}]})json",
           R"({"Language": "OpenCL", "Device": {"Name": "A100"}, "GlobalSize": {"X": "1"}})",
           R"({"Budget": [{"Type": "ConfigurationFraction", "BudgetValue": 0.1},
                          {"Type": "TuningDuration", "BudgetValue": 29.5}]})");
  const Json result = imported();
  EXPECT_EQ(result["configs"], 2);
  EXPECT_EQ(result["spec"]["budget"], "30s");
  EXPECT_THAT(lost(result), mentions("Default of block_size_x", "Values of tile", "waves_", "#pragma unroll",
                                     "is_prime", "OpenCL", "Device", "GlobalSize", "ConfigurationFraction"));
  EXPECT_FALSE(fs::exists(folder() / "made-by-python"));
}

TEST_F(ImportT1, AHugeSpaceIsLeftUncounted) {
  describe(R"json({"Conditions": [{"Expression": "tile * width % 9973 == 1"}], "TuningParameters": [
    {"Name": "block_size_x", "Values": "range(1, 1025)"}, {"Name": "tile", "Values": "range(1, 10000)"},
    {"Name": "width", "Values": "range(1, 10000)"}]})json");
  EXPECT_EQ(json("import t1.json")["configs"], nullptr);
}

TEST_F(ImportT1, ABadDescriptionIsNamedWithItsFault) {
  const auto expect_refused = [&](const std::string& space, const std::string& kernel,
                                  const std::vector<std::string>& parts) {
    describe(space, kernel);
    expect_error("import t1.json -o spec.json", parts);
    EXPECT_FALSE(fs::exists(folder() / "spec.json"));
  };
  expect_refused(R"x({"TuningParameters": [{"Name": "a", "Values": "range(10**9)"}]})x", "{}",
                 {"t1.json", "TuningParameters[0].Values", "65536"});
  expect_refused(R"({"TuningParameters": [{"Name": "a", "Values": "[]"}]})", "{}", {"no values"});
  expect_refused(R"({"TuningParameters": [{"Name": "a b", "Values": "[1]"}]})", "{}", {"Name", "a b"});
  expect_refused(R"({"TuningParameters": [{"Name": "a", "Values": "1"}, {"Name": "a", "Values": "1"}]})",
                 "{}", {"twice"});
  expect_refused(R"({"Conditions": [{"Expression": "tile > 4"}]})", "{}", {"no config"});
  expect_refused("{}", R"({"LocalSize": {"X": "threads"}})", {"LocalSize.X", "threads"});
  expect_refused("{}", R"({"LocalSize": {"X": "2048"}})", {"LocalSize.X", "1024"});
  expect_refused("{}", R"({"KernelName": null})", {"KernelName", "missing"});
  expect_refused("{}", R"({"Arguments": [{"Type": "quad", "MemoryType": "Scalar"}]})",
                 {"Arguments[0].Type", "quad"});
  write("t1.json", R"({"ConfigurationSpace": {)");
  expect_error("import t1.json", {"t1.json", "not valid JSON"});
}

TEST_F(ImportT1, CountsAsKernelTunerDoes) {
  describe("{}");
  const Json count = peer_count(folder() / "t1.json");
  if (count.is_null()) GTEST_SKIP() << "Python cannot import kernel_tuner";
  EXPECT_EQ(imported()["configs"], count);
}

TEST_F(ImportT1, ThePublishedDescriptionHasKernelTunersConfigs) {
  if (environment("AUTOTUNE_SPACES").empty())
    GTEST_SKIP() << "AUTOTUNE_SPACES does not name a folder of recorded spaces";
  const fs::path file = fs::absolute(environment("AUTOTUNE_SPACES")) / "convolution_T1.json";
  const Json configs = imported(file)["configs"];
  EXPECT_EQ(configs, 4362) << "as many as its cache has";
  const Json count = peer_count(file);
  if (count.is_null()) GTEST_SKIP() << "Python cannot import kernel_tuner";
  EXPECT_EQ(configs, count);
}

}  // namespace
}  // namespace autotune::test
