// What the compiler says of each kind of data, and of kernels that race. No GPU is needed.
#include "helpers/kinds_of_data.hpp"

#include <fmt/format.h>

#include "cli/cli.hpp"

namespace autotune::test {
namespace {

using DescribedData = Cli;

TEST_F(DescribedData, EachKindFitsItsKernel) {
  for (const KindOfData& kind : kinds_of_data()) {
    for (const auto& [name, contents] : kind.files) write(name, contents);
    write_kernel(kind.source, kind.spec(true).dump());
    const Ran ran = run("--spec k.json");
    EXPECT_EQ(ran.status, 0) << kind << '\n' << ran;
  }
}

TEST_F(DescribedData, InitListsTheFieldsOfAnArrayOfStructs) {
  write("k.cu", R"(enum Side { left = 1, right };
      struct Cell { double mass; Side side; float history[3000]; };
      __global__ void k(int n, Cell* cells) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) cells[i].mass *= cells[i].side + cells[i].history[7]; })");
  EXPECT_EQ(Json::parse(run("init k.cu").out)["args"][1],
            Json::parse(R"({"name": "cells", "count": "n", "access": "inout", "fields": [
      {"name": "mass", "type": "float64"}, {"name": "side", "type": "int32", "range": [1, 3]},
      {"name": "history", "type": "float32", "count": 3000}]})"));
  EXPECT_EQ(run("--source k.cu --size 1000 --arg cells.mass=2 --arg cells.count=n+1").status, 0);
  expect_error("--source k.cu --arg cells.mass.type=float32", {"'cells'", "mass: 8 bytes of float64"});
}

TEST_F(DescribedData, InitGivesATextureAndASurfaceATexelForEachThread) {
  write("k.cu", R"(__global__ void k(cudaTextureObject_t from, cudaSurfaceObject_t to, int w, int h) {
      int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
      if (x < w && y < h) surf2Dwrite(tex2D<float>(from, x, y), to, 4 * x, y); })");
  const Json spec = Json::parse(run("init k.cu").out);
  for (const int i : {0, 1}) EXPECT_EQ(spec["args"][i]["shape"], Json::array({"w", "h"}));
  EXPECT_EQ(run("--source k.cu --arg to.type=float").status, 0);
}

TEST_F(DescribedData, BitFieldsAreOneFieldAndAVariableOfStructsIsFilledWhole) {
  write("k.cu", R"(struct Flags { unsigned kind : 4, level : 12; float weight; };
      __constant__ Flags table[20];
      __global__ void k(int n, Flags* x) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i].weight = x[i].level + table[i % 20].weight; })");
  Json spec = Json::parse(run("init k.cu").out);
  EXPECT_EQ(spec["args"][1]["fields"].size(), 2);
  spec["symbols"] =
      Json::parse(R"([{"name": "table", "fields": [{"type": "uint32"}, {"type": "float32"}]}])");
  write("k.json", spec.dump());
  EXPECT_EQ(run("--spec k.json").status, 0);
  expect_error("--spec k.json --arg table.arg2.count=2", {"160 bytes", "structs of 12"});
}

TEST_F(DescribedData, AnAlternativeNeverChangesTheBaselinesLaunch) {
  const std::string source = kernel() + "__global__ void other(int n, float* y) {}";
  for (const char* own : {R"j({"threads": null, "grid": ["ceil_div(n, block_x)"], "cooperative": true})j",
                          R"({"threads": null, "grid": [64, 64], "block": {"x": [16], "y": [16]}})", "{}"}) {
    Json patch = Json::parse(own);
    write_kernel(source, patch.dump());
    const Json alone = json("lookup --spec k.json --gpu h100 --size 1M");
    for (const char* rule : {R"({"threads": ["n"]})", R"({"threads": ["n", 4]})", R"({"grid": [7]})"}) {
      (patch["alternatives"] = Json::parse(rule))["kernel"] = "other";
      write_kernel(source, patch.dump());
      const Json raced = json("lookup --spec k.json --gpu h100 --size 1M");
      EXPECT_EQ(raced["grid"], alone["grid"]) << patch;
      EXPECT_EQ(raced["block"], alone["block"]) << patch;
    }
  }
}

TEST_F(DescribedData, ANamedValueThatIsAMacroIsRefused) {
  write_kernel("#define SLOW 0\n#define FAST 1\n" + kernel("MODE"),
               R"({"macros": {"MODE": ["SLOW", "FAST"]}})");
  expect_error("--spec k.json", {"also a macro", "list the number"});
}

TEST_F(DescribedData, AnEnumeratorMustBeOneOfTheEnums) {
  write("k.cu", R"(enum class Mode { fast, exact };
      __global__ void k(int n, Mode mode, float* y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n && mode == Mode::exact) y[i] = i; })");
  expect_error("--source k.cu --size 1000", {"the value of 'mode'"});
  EXPECT_EQ(run("--source k.cu --size 1000 --arg mode=Mode::exact").status, 0);
  expect_error("--source k.cu --size 1000 --arg mode=Mode::exakt", {"'mode'", "exakt", "'exact'"});
}

TEST_F(DescribedData, AlternativesGetTheirOwnGridsAndConditions) {
  const std::string source = kernel() + R"(__global__ void tiled(int n, float* y) {
      for (int i = blockIdx.x * 1024 + threadIdx.x, step = 0; step < 4; ++step, i += blockDim.x) if (i < n) y[i] = 1; })";
  write_kernel(
      source,
      R"j({"waves": [0], "block": [128, 256], "alternatives": [{"kernel": "tiled", "grid": ["ceil_div(n, 4 * block_x)"], "where": ["block_x > 128"]}]})j");
  const Json output = json("--spec k.json");
  std::vector<std::string> launches;
  for (const Json& trial : output["results"][0]["trials"])
    launches.push_back(fmt::format("{} {} {}", trial["params"]["kernel"].dump(), trial["block"][0].dump(),
                                   trial["grid"][0].dump()));
  EXPECT_THAT(launches,
              testing::UnorderedElementsAre("\"k\" 128 7813", "\"k\" 256 3907", "\"tiled\" 256 977"));

  write_kernel(source, R"({"alternatives": [{"kernel": "tyled"}]})");
  expect_error("--spec k.json", {"tyled"});
  write_kernel(source, R"({"alternatives": [{"kernel": "tiled<1>; int x"}]})");
  expect_error("--spec k.json", {"alternatives[0].kernel", "plain template arguments"});
  write_kernel(source, R"({"alternatives": [{"kernel": "k"}]})");
  expect_error("--spec k.json", {"listed twice"});
}

}  // namespace
}  // namespace autotune::test
