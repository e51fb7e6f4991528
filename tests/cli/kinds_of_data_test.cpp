// What the compiler says of each kind of data, and of kernels that race. No GPU is needed.
#include "helpers/kinds_of_data.hpp"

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
  expect_error("--spec k.json", {"no kernel tyled"});
  write_kernel(source, R"({"alternatives": [{"kernel": "tiled<1>; int x"}]})");
  expect_error("--spec k.json", {"alternatives[0].kernel", "plain template arguments"});
  write_kernel(source, R"({"alternatives": [{"kernel": "k"}]})");
  expect_error("--spec k.json", {"listed twice"});
}

}  // namespace
}  // namespace autotune::test
