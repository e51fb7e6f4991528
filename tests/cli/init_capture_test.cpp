#include <numeric>

#include "capture/capture_file.hpp"
#include "cli/cli.hpp"
#include "helpers/made_up_program.hpp"
#include "spec/captured_files.hpp"
#include "spec/npy.hpp"
#include "spec/spec_file.hpp"

namespace autotune::test {
namespace {

class InitFromCapture : public Cli {
 protected:
  /// Writes k.json for a kernel `k` that may use the global index `i`, and returns it.
  Json init(const std::string& parameters, const std::string& body, const Shape& shape,
            std::vector<std::string> arguments) {
    write("k.cu",
          fmt::format(
              "extern \"C\" __global__ void k({}) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {} }}",
              parameters, body));
    save_capture(program.capture("k", {program.launch(shape, std::move(arguments))}), folder() / "captures");
    const Ran ran = run("init k.cu --capture captures/k");
    EXPECT_EQ(ran.status, 0) << ran;
    write("k.json", ran.out);
    return Json::parse(ran.out);
  }

  [[nodiscard]] Json grid_at(const std::string& size) const {
    return json("lookup --spec k.json --gpu h100 --size " + size)["grid"][0];
  }
  std::string floats(std::size_t count) { return raw(program.allocate(raw(std::vector(count, 2.5F)))); }

  MadeUpProgram program{folder() / "staged"};
};

TEST_F(InitFromCapture, HasTheRealLaunchScalarsAndDataAndTheRuleForOtherSizes) {
  const Json spec =
      init("int n, float a, const float* x, float* y, float* unused", "if (i < n / 2) y[i] += a * x[2 * i];",
           {{40}, {128}}, {raw(10000), raw(0.1F), floats(10000), floats(5000), raw(0L)});
  EXPECT_EQ(spec["sizes"], Json::parse(R"([{"n": 10000}])"));
  EXPECT_EQ(spec["baseline"]["block_x"], 128);
  EXPECT_EQ(spec["args"][1]["value"], 0.1);
  EXPECT_EQ(spec["args"][4]["null"], true);
  const std::string file = captured_file(spec["args"][2]["sample"].get<std::string>()).value();
  EXPECT_EQ(read_npy(file, Element::float32, 10000), raw(std::vector(10000, 2.5F)));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(grid_at("1024000"), 4000);
}

TEST_F(InitFromCapture, APointerIsAsMisalignedAsInTheWorstLaunch) {
  const auto pool = [&] { return program.allocate(raw(std::vector(2000, 2.5F))); };
  const std::uint64_t a = pool();
  const std::uint64_t b = pool();
  const std::uint64_t y = pool();
  const Shape shape{{4}, {256}};
  const Json args = init("int n, const float* a, const float* b, float* y", "if (i < n) y[i] = a[i] + b[i];",
                         shape, {raw(1000), raw(a + 12), raw(b), raw(y + 64)})["args"];
  EXPECT_EQ(args[1]["misalignment"], 12);
  EXPECT_FALSE(args[2].contains("misalignment"));
  EXPECT_FALSE(args[3].contains("misalignment")) << "no load needs more than 32 bytes";

  save_capture(program.capture("k", {program.launch(shape, {raw(1000), raw(a), raw(b), raw(y)}),
                                     program.launch(shape, {raw(1000), raw(a), raw(b + 24), raw(y)})}),
               folder() / "later");
  const Spec spec = parse_spec(json("init k.cu --capture later/k"), folder(), "k").front();
  EXPECT_EQ(spec.buffers.at(0).misalignment, 0);
  EXPECT_EQ(spec.buffers.at(1).misalignment, 24);
}

TEST_F(InitFromCapture, AnUntypedPointerAtAnOddAddressHoldsBytes) {
  const std::uint64_t x = program.allocate(std::string(1001, 'a'));
  const Json args =
      init("int n, const void* x, float* y", "if (i < n) y[i] = static_cast<const char*>(x)[i];",
           {{4}, {256}}, {raw(1000), raw(x + 1), floats(1000)})["args"];
  EXPECT_EQ(args[1]["type"], "uint8");
  EXPECT_EQ(args[1]["misalignment"], 1);
}

TEST_F(InitFromCapture, TheBuildIsTheSameWhereTheDataIsAbsent) {
  const Json spec = init("int n, float* y", "if (i < n) y[i] += 1;", {{4}, {256}}, {raw(1000), floats(1000)});
  const Ran present = run("generate --spec k.json --build-id");
  fs::remove(captured_file(spec["args"][1]["sample"].get<std::string>()).value());
  const Ran absent = run("generate --spec k.json --build-id");
  EXPECT_EQ(absent.status, 0) << absent;
  EXPECT_EQ(absent.out, present.out);
  EXPECT_THAT([&] { require_captured_files(parse_spec(spec, folder(), "k").front()); },
              fails_with<BadInput>("'y'", "not on this machine", "init --capture"));
}

TEST_F(InitFromCapture, ALoopOverTheGridNeverGivesAThreadMoreWorkThanTheProgramDid) {
  init("int n, float* y", "for (; i < n; i += gridDim.x * blockDim.x) y[i] += 1;", {{10}, {100}},
       {raw(8000), floats(8000)});
  EXPECT_EQ(grid_at("8000"), 10);
  EXPECT_EQ(grid_at("80000"), 100);
}

TEST_F(InitFromCapture, WithNoBoundsCheckOnlyWholeBlocksAreLaunched) {
  init("float* y", "y[i] += 1;", {{8}, {64}}, {floats(512)});
  EXPECT_EQ(grid_at("640"), 10);
  EXPECT_NE(run("lookup --spec k.json --gpu h100 --size 641").status, 0);
}

TEST_F(InitFromCapture, ARuleThatTheLaunchContradictsIsNotServed) {
  const Json spec = init("int n, float* y", "if (i < n) y[i] += 1;", {{8}, {64}}, {raw(5000), floats(5000)});
  EXPECT_EQ(spec["sizes"], Json::parse(R"([{"threads_x": 512}])"));
  EXPECT_EQ(spec["args"][0]["value"], 5000);
  const Ran tuned = run("--spec k.json --gpu h100");
  EXPECT_EQ(tuned.status, 0) << "a program may work on a part of a buffer\n" << tuned;
}

TEST_F(InitFromCapture, AProgramMayLaunchFarMoreBlocksThanHaveWork) {
  const Json spec = init("int n, int halo, float* y",
                         "int j = (blockDim.x - 2 * halo) * blockIdx.x + threadIdx.x - halo;"
                         "if (j >= 0 && j < n && threadIdx.x >= halo) y[j] = n > 50000 ? 1 : y[j];",
                         {{40000}, {250}}, {raw(100000), raw(5), floats(100000)});
  EXPECT_EQ(spec["sizes"], Json::parse(R"([{"blocks_x": 40000}])"));
  const Ran tuned = run("--spec k.json --gpu h100");
  EXPECT_EQ(tuned.status, 0) << tuned;
}

TEST_F(InitFromCapture, AnOutputThatTheLaunchLeavesAloneIsComparedAndMayStayUnwritten) {
  const Json args = init(
      "int n, bool is_verbose, const float* x, float* y, float* details, float* peaks",
      "if (i >= n) return; y[i] = x[i]; if (is_verbose) details[i] = -x[i];"
      "if (x[i] > 9) peaks[i] = 1;",
      {{4}, {256}}, {raw(1000), raw(false), floats(1000), floats(1000), floats(1000), floats(1000)})["args"];
  EXPECT_EQ(args[3]["access"], "out") << "the launch wrote again what an earlier one had left there";
  for (const Json& unwritten : {args[4], args[5]}) {
    EXPECT_EQ(unwritten["access"], "inout");
    EXPECT_FALSE(unwritten.contains("sample"));
  }
}

TEST_F(InitFromCapture, AnOutputIsNotWrittenJustBecauseItsPoolIs) {
  init("int n, bool is_verbose, float* details, float* y",
       "if (i >= n) return; y[i] = 1; if (is_verbose) details[i] = 2;", {{1}, {32}},
       {raw(32), raw(false), floats(32), floats(32)});
  const std::uint64_t pool = program.allocate(raw(std::vector(64, 0.0F)));
  const auto write_y = [&] { program.memory.at(pool).replace(128, 128, raw(std::vector(32, 1.0F))); };
  save_capture(
      program.capture(
          "k", {program.launch({{1}, {32}}, {raw(32), raw(false), raw(pool), raw(pool + 128)}, write_y)}),
      folder() / "captures");
  const Json args = json("init k.cu --capture captures/k")["args"];
  EXPECT_EQ(args[2]["access"], "inout");
  EXPECT_EQ(args[3]["access"], "out");
}

TEST_F(InitFromCapture, AKernelThatReadsTheGridWithNoLoopGetsAllItsBlocks) {
  init("int n, const float* x, float* y",
       "int j = i + gridDim.x * blockDim.x; if (i < n) y[i] = x[i] + (j < n ? x[j] : 0);", {{16}, {256}},
       {raw(8192), floats(8192), floats(4096)});
  EXPECT_EQ(grid_at("threads_x=524288"), 2048);
}

TEST_F(InitFromCapture, AResultForEachBlockLeavesTheGridToTheProgram) {
  const Json spec = init("int n, const float* x, float* sums",
                         "float sum = 0; for (; i < n; i += gridDim.x * blockDim.x) sum += x[i];"
                         "if (threadIdx.x == 0) sums[blockIdx.x] = sum;",
                         {{32}, {256}}, {raw(8192), floats(8192), floats(32)});
  EXPECT_EQ(spec["args"][2]["count"], "grid_x");
  EXPECT_EQ(grid_at("blocks_x=32,n=1000000"), 32);
  EXPECT_THAT(run("init k.cu --capture captures/k").err,
              mentions("--tune-grid", "allocate sums for c.grid.x results"));

  const Json tuned = json("init k.cu --capture captures/k --tune-grid");
  EXPECT_THAT(tuned["params"]["blocks_x"], testing::IsSupersetOf({32, 132, 264}));
  EXPECT_EQ(tuned["args"][2]["compare"], "sum");
  write("k.json", tuned.dump());
  EXPECT_EQ(grid_at("1000000"), 32);
}

TEST_F(InitFromCapture, ABlockThatMustCoverARowServesNoLongerRow) {
  const Json spec =
      init("int columns, float* y", "if (threadIdx.x < columns) y[blockIdx.x * columns + threadIdx.x] += 1;",
           {{10}, {128}}, {raw(100), floats(1000)});
  EXPECT_EQ(spec["where"], Json::parse(R"(["columns <= block_x"])"));
  EXPECT_NE(run("lookup --spec k.json --gpu h100 --size blocks_x=10,columns=512").status, 0);
  EXPECT_FALSE(
      init("int columns, float* y",
           "for (int c = threadIdx.x; c < columns; c += blockDim.x) y[blockIdx.x * columns + c] += 1;",
           {{10}, {128}}, {raw(100), floats(1000)})
          .contains("where"));
}

TEST_F(InitFromCapture, SharedMemoryThatOneLaunchCannotExplainIsLeftOpen) {
  const Json spec = init("int n, int bins, const int* x",
                         "extern __shared__ int count[]; if (i < n) atomicAdd(&count[x[i] % bins], 1);",
                         {{4}, {256}, 1024}, {raw(1000), raw(256), floats(1000)});
  EXPECT_EQ(spec["shared_bytes"], "?");
}

TEST_F(InitFromCapture, IndicesStayWithinWhatTheProgramAllocated) {
  const Json spec =
      init("int n, const int* from, const float* x, float* y", "if (i < n) y[i] = x[from[i]];", {{1}, {32}},
           {raw(4), raw(program.allocate(raw(std::vector{9, 700, 3, 3}))), floats(800), floats(4)});
  EXPECT_EQ(spec["args"][1]["range"], Json::parse("[3, 701]"));
  EXPECT_EQ(spec["args"][2]["count"], "max(n, 800)");
}

TEST_F(InitFromCapture, IntegersThatLookLikeAPointerAreData) {
  const std::uint64_t keys = program.allocate(floats(4) + raw(std::vector{5, 1}));
  const Json spec = init("int n, int* keys", "if (i < n) keys[i] += 1;", {{1}, {32}}, {raw(4), raw(keys)});
  EXPECT_EQ(spec["args"][1]["count"], "n");
}

TEST_F(InitFromCapture, PointersInAWorkspaceOfFloatsAreRefused) {
  init("const float* w, float* y", "y[i] = w[i];", {{1}, {1}}, {raw(program.allocate(floats(4))), floats(1)});
  write("k.cu", "extern \"C\" __global__ void k(const float* w, float* y) { *y = **(float* const*)w; }");
  EXPECT_THAT(run("init k.cu --capture captures/k").err, mentions("'w'", "holds pointers"));
}

TEST_F(InitFromCapture, ACountCoversAllThatTheRealLaunchReaches) {
  // Made-up sizes never come near the real length, above which the kernel reads a second half.
  const Json spec = init("int n, const float* x, float* y", "if (i < n) y[i] = n > 100000 ? x[n + i] : x[i];",
                         {{512}, {256}}, {raw(131072), floats(262144), floats(131072)});
  EXPECT_EQ(spec["args"][1]["count"], 262144);

  // Here the last thread with work is in the middle of a block.
  const Json halo = init("int n, const float* x, float* y", "if (i < n) y[i] = n > 100000 ? x[i + 8] : x[i];",
                         {{513}, {256}}, {raw(131172), floats(131180), floats(131172)});
  EXPECT_EQ(halo["args"][1]["count"], 131180);

  // Only the second launch takes the branch.
  const std::string x = floats(131180);
  const std::string y = floats(131172);
  save_capture(program.capture("k", {program.launch({{4}, {256}}, {raw(1000), x, y}),
                                     program.launch({{513}, {256}}, {raw(131172), x, y})}),
               folder() / "captures");
  EXPECT_EQ(json("init k.cu --capture captures/k")["args"][1]["count"], 131180);
}

TEST_F(InitFromCapture, AnotherKernelsCaptureIsRefused) {
  init("float* y", "y[i] += 1;", {{8}, {64}}, {floats(512)});
  write("k.cu", kernel());
  expect_error("init k.cu --capture captures/k", {"the capture is of k", "k(int, float*)"});
}

}  // namespace
}  // namespace autotune::test
