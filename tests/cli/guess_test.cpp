// What `init` infers from a kernel, and what it leaves open.
#include <fmt/format.h>

#include "cli/cli.hpp"

namespace autotune::test {
namespace {

class Guess : public Cli {
 protected:
  /// The guess for `k`, whose body may use the global indices `i` and `j`. It is also saved as k.json.
  Json guess(const std::string& parameters, const std::string& body, const std::string& flags = "") {
    write("k.cu", before + "__global__ void k(" + parameters + R"() {
      const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
      )" + body + "\n}\n" +
                      after);
    spec = json("init k.cu " + flags);
    write("k.json", spec.dump());
    return spec;
  }

  [[nodiscard]] const Json& argument(const std::string& name) const {
    const Json& arguments = spec.at("args");
    return *std::find_if(arguments.begin(), arguments.end(),
                         [&](const Json& other) { return other.at("name") == name; });
  }

  void expect_tunable(const std::string& flags = "") const {
    const Ran ran = run("--spec k.json " + flags);
    EXPECT_EQ(ran.status, 0) << spec << ran;
  }

  std::string before;
  std::string after;
  Json spec;
};

TEST_F(Guess, AVector) {
  guess("int n, float a, const float* __restrict__ x, float4* y, int* at",
        "if (i < n) y[at[i]].w += a * x[i];", "--size 16M --arg a=2.5");
  EXPECT_EQ(spec.at("sizes").dump(), R"([{"n":16777216}])");
  EXPECT_EQ(spec.at("args"), Json::parse(R"([
    {"name": "n", "type": "int32", "value": "n"}, {"name": "a", "type": "float32", "value": 2.5},
    {"name": "x", "type": "float32", "count": "n", "access": "in"},
    {"name": "y", "type": "float32", "count": "n * 4", "access": "inout"},
    {"name": "at", "type": "int32", "count": "n", "access": "in", "range": [0, "n"]}])"));
  expect_tunable();
}

TEST_F(Guess, TheLaunchFollowsTheTemplateArgumentsThatAreTuned) {
  before = "template <int WIDTH, int ITEMS, int STEP> ";
  for (const char* items : {"[1,2,4]", "[4,1]"}) {
    guess("int n, float* y", R"(
      extern __shared__ float s[];
      for (int w = 0; w < WIDTH; ++w) s[threadIdx.x * WIDTH + w] = STEP;
      __syncthreads();
      for (int at = i * WIDTH * ITEMS; at < (i + 1) * WIDTH * ITEMS; ++at) if (at < n) y[at] = s[0];)",
          fmt::format("--kernel 'k<WIDTH,ITEMS,STEP>' --set params.STEP=[1,2] --set params.WIDTH=[1,2] "
                      "--set params.ITEMS={}",
                      items));
    EXPECT_EQ(spec.at("threads"), Json::array({"ceil_div(n, ITEMS * WIDTH)"}));
    EXPECT_EQ(spec.at("shared_bytes"), "block_x * 4 * WIDTH");
  }
}

TEST_F(Guess, ALaunchThatIsNotInProportionToAnArgumentIsThatOfItsFirstValue) {
  before = "template <int LOG> ";
  guess("int n, float* y", "for (int at = i << LOG; at < (i + 1) << LOG; ++at) if (at < n) y[at] = 1;",
        "--kernel 'k<LOG>' --set params.LOG=[1,4]");
  EXPECT_EQ(spec.at("threads"), Json::array({"ceil_div(n, 2)"}));
}

TEST_F(Guess, NamesPlayNoPart) {
  guess("unsigned char* p, int width, int height, int n",
        "if (i < height && j < width) p[3 * (j * height + i) + 2] = n;");
  EXPECT_EQ(spec.at("threads").dump(), R"(["height","width"])");
  EXPECT_EQ(argument("p").at("count"), "width * height * 3");
  EXPECT_EQ(argument("p").at("access"), "out");
  EXPECT_EQ(argument("n").at("value"), 1);
  expect_tunable();
}

TEST_F(Guess, AThreadThatTakesSeveralElements) {
  guess("float* y, int n", "if (4 * i < n) ((float4*)y)[i] = {};");
  EXPECT_EQ(spec.at("threads").dump(), R"json(["ceil_div(n, 4)"])json");
  expect_tunable();
}

TEST_F(Guess, ABlockForEachRow) {
  guess("float* y, int cols, int rows",
        "if (blockIdx.x < rows) for (int c = threadIdx.x; c < cols; c += blockDim.x) y[blockIdx.x * cols + "
        "c] = c;");
  EXPECT_EQ(spec.at("grid").dump(), R"(["rows"])");
  EXPECT_EQ(spec.at("baseline"), "guess");
  expect_tunable();
}

TEST_F(Guess, AnAxisWithNoBoundsCheckGetsASizeOfItsOwn) {
  EXPECT_EQ(guess("float* y", "y[i] = 1;").at("threads").dump(), R"(["n"])");
  expect_tunable();
}

TEST_F(Guess, DynamicSharedMemoryATextureAndAResultForEachBlock) {
  guess("cudaTextureObject_t t, double* y, size_t count", R"(extern __shared__ double s[];
    s[threadIdx.x] = i < count ? tex1Dfetch<float>(t, i) : 0; __syncthreads(); y[blockIdx.x] = s[0];)");
  EXPECT_EQ(spec.at("shared_bytes"), "block_x * 8");
  EXPECT_EQ(spec.at("threads").dump(), R"(["count"])");
  EXPECT_EQ(argument("t").at("texture"), true);
  EXPECT_EQ(argument("y").at("count"), "grid_x");
  expect_tunable();
}

TEST_F(Guess, TheBaselineIsTheFilesOwnLaunch) {
  const auto baseline_after = [&](const std::string& launch, const std::string& flags = "") {
    after =
        "#ifndef TILE\n#define TILE (2 * 32)\n#endif\nvoid launch(float* y, int n) { " + launch + "(y, n); }";
    return guess("float* y, int n", "if (i < n && j < n) y[j * n + i] = 1;", flags)
        .value("baseline", Json())
        .dump();
  };
  EXPECT_EQ(baseline_after("k<<<n, dim3(32, 4)>>>"), R"({"block_x":32,"block_y":4})");
  EXPECT_EQ(baseline_after("const int rows = 2; dim3 block{TILE, rows}; k<<<dim3(n, n), block, 0>>>"),
            R"({"block_x":64,"block_y":2})");
  EXPECT_EQ(baseline_after("k<<<n, TILE>>>", "-DTILE=96"), R"({"block_x":96,"block_y":1})");
  EXPECT_EQ(baseline_after("int threads = 32; while (threads < n) threads *= 2; k<<<1, threads>>>"), "null");
}

TEST_F(Guess, AProgramsOwnCapOnItsGridStays) {
  const std::string loop = "for (int at = i; at < n; at += gridDim.x * blockDim.x) y[at] = 1;";
  after = "void launch(float* y) { k<<<528, 128>>>(y, 1 << 20); }";
  EXPECT_EQ(guess("float* y, int n", loop).at("max_grid"), 528);
  after = "void launch(float* y) { const int size = 1 << 20; k<<<size / 128, 128>>>(y, size); }";
  EXPECT_FALSE(guess("float* y, int n", loop).contains("max_grid"));
}

TEST_F(Guess, AKernelThatIsTiedToABlockGetsThatBlock) {
  guess("float* y, int n", "int at = blockIdx.x * 128 + threadIdx.x; if (at < n) y[at] = 1;");
  EXPECT_EQ(spec.at("baseline").at("block_x"), 128);
  EXPECT_EQ(json("--spec k.json").at("results").at(0).at("trials").size(), 1);
}

TEST_F(Guess, AReductionThatIsWrittenForOneBlockGetsThatBlock) {
  const auto baseline_from = [&](const std::string& first_half) {
    const std::string body = R"(__shared__ float s[1024];
      s[threadIdx.x] = i < n ? x[i] : 0;
      for (int half = )" + first_half +
                             R"(; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
      }
      if (threadIdx.x == 0) atomicAdd(y, s[0]);)";
    return guess("int n, const float* x, float* y", body).at("baseline").dump();
  };
  EXPECT_EQ(baseline_from("64"), R"({"block_x":128})");
  EXPECT_EQ(baseline_from("blockDim.x / 2"), R"("guess")");
  EXPECT_EQ(argument("y").at("fill"), 0);
}

TEST_F(Guess, AnIntegerThatSteersIsOpenUntilItIsGiven) {
  guess("int n, int taps, const float* x, float* y",
        "if (i < n) for (int t = 0; t < taps; ++t) y[i] += x[i * taps + t];");
  EXPECT_EQ(spec.at("sizes").at(0).at("taps"), "?");
  EXPECT_EQ(argument("x").at("count"), "n * taps");
  expect_error("--spec k.json", {"the size 'taps'", "--arg taps=VALUE"});
  expect_error("--source k.cu", {"--arg taps=VALUE"});
  EXPECT_EQ(json("occupancy --spec k.json").at("block_freedom"), "any");
  EXPECT_EQ(json("lookup --spec k.json --size 512").at("grid").at(0), 2);
  expect_tunable("--arg taps=9");
  expect_tunable("--size n=1000,taps=9");
  EXPECT_EQ(json("init k.cu --arg taps=9").at("sizes").at(0).at("taps"), 9);
  EXPECT_EQ(json("init k.cu --arg taps=n//4").at("args").at(2).at("count"), "n * (n//4)");
  EXPECT_FALSE(json("init k.cu --size n=100,taps=7").contains("axes"));
}

TEST_F(Guess, OffsetsThatNeedAnOrderAreOpen) {
  guess("int n, const int* start, const float* x, float* y",
        "if (i < n) for (int at = start[i]; at < start[i + 1]; ++at) y[i] += x[at];");
  EXPECT_EQ(argument("start").at("count"), "n + 1");
  expect_error("--spec k.json", {"the data of 'start'", "--arg start.file=", "--arg x.count="});
  expect_tunable("--arg start=0 --arg x.count=8*n");
}

TEST_F(Guess, WorkThatIsNotABoxNeverGetsTooFewThreads) {
  EXPECT_EQ(guess("int n, float* y", "if (i < n && i % 3 == 0) y[i] *= 2;").at("threads").dump(), R"(["n"])");
  EXPECT_EQ(guess("int n, float* y", "if (j < n && i <= j) y[j * n + i] = 1;").at("threads").at(0), "?");
}

TEST_F(Guess, ACounterThatHandsOutPlacesIsOpen) {
  guess("int n, const float* x, int* count, float* y",
        "if (i < n && x[i] > 0) y[atomicAdd(count, 1)] = x[i];");
  EXPECT_EQ(argument("count").at("range"), "?");
}

TEST_F(Guess, AnOpenLaunchHasNoHeader) {
  write_kernel(kernel(), R"({"threads": ["?"]})");
  expect_error("generate --spec k.json", {"--set 'threads="});
  EXPECT_EQ(run("generate --spec k.json --set threads=n").status, 0);
}

TEST_F(Guess, AStructGetsItsFields) {
  before = "struct Job { char tag; float2 gain; int n, lag; float2* y; };\n";
  guess("Job job", "if (i < job.n) job.y[i] = job.y[i ^ job.lag];");
  EXPECT_EQ(argument("job").at("fields").at(2).at("name"), "gain_y");
  expect_error("--spec k.json", {"--arg job.lag=VALUE"});
  expect_tunable("--arg job.lag=1 --arg job.y.count=2*n");
}

TEST_F(Guess, ABufferOfStructsWithPointersIsOpen) {
  before = "struct Body { float mass; int* id; };\n__global__ void other() {}\n";
  guess("Body* bodies", "bodies[i].mass = i;", "--kernel k");
  expect_error("init k.cu", {"--kernel", "other, k"});
  expect_error("--spec k.json", {"--arg bodies.type=", "--arg bodies.count="});
}

}  // namespace
}  // namespace autotune::test
