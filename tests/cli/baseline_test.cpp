// A spec that the kernel's code speaks against is refused before anything runs.
#include "cli/cli.hpp"

namespace autotune::test {
namespace {

class Baseline : public Cli {
 protected:
  void write_body(const std::string& body, const std::string& patch = "{}") const {
    write_kernel(
        "__global__ void k(int n, float* y) { int i = blockIdx.x * blockDim.x + threadIdx.x;\n" + body + "}",
        patch);
  }
};

TEST_F(Baseline, OneOutsideTheKernelsTieIsRefused) {
  write_body("i = blockIdx.x * 128 + threadIdx.x; if (i < n) y[i] = 1;");
  expect_error("--spec k.json", {"tie to a block of 128", R"("baseline": {"block_x": 128})"});
  EXPECT_EQ(json("occupancy --spec k.json").at("block_freedom"), "fixed");
  EXPECT_EQ(run("--spec k.json --set baseline.block_x=128").status, 0);
}

TEST_F(Baseline, OneThatOverrunsSharedMemoryIsRefused) {
  const std::string use = "s[threadIdx.x] = i; __syncthreads(); if (i < n) y[i] = s[n % 7];";
  write_body("__shared__ float s[64];" + use);
  expect_error("--spec k.json", {"the shared array 's'", R"("block_x": 64)"});
  write_body("extern __shared__ float s[];" + use, R"({"shared_bytes": "block_x"})");
  expect_error("--spec k.json", {"1024 bytes", "\"shared_bytes\" is 256"});
}

TEST_F(Baseline, OneWithMostThreadsIdleIsRefused) {
  write_body("if (4 * i < n) ((float4*)y)[i] = {};");
  expect_error("--spec k.json", {"only 250000 have work", "ceil_div(n, 4)"});
  write_body("if (i < n / 2) y[i] = y[n - 1 - i];");
  EXPECT_EQ(run("--spec k.json").status, 0) << "half is not most";
}

TEST_F(Baseline, OneThatLeavesPartOfAnOutputUnwrittenIsRefused) {
  write_body("if (i < n) y[i] = 1;", R"({"threads": ["n // 2"]})");
  expect_error("--spec k.json", {"part of 'y' unwritten", "1000000 threads"});
  write_kernel(kernel(), R"({"threads": ["n // 2"]})");
  EXPECT_EQ(run("--spec k.json").status, 0) << "a stride loop covers it all";
}

TEST_F(Baseline, AHandleMustBeWhatTheKernelUses) {
  const std::string start =
      "__global__ void k(unsigned long long h, float* y) { int i = blockIdx.x * blockDim.x + threadIdx.x;";
  write("k.cu", start + "y[i] = tex2D<float>(h, i, 0); }");
  expect_error("--source k.cu", {"the shape of 'h'"});
  EXPECT_EQ(run("--source k.cu --arg h.shape=[64,2]").status, 0);
  expect_error("--source k.cu --arg h.count=64", {"'h'", "\"shape\" of 2 sides"});
  expect_error("--source k.cu --arg h.shape=[64,2] --arg h.type=int16", {"'h'", "texture of floats"});
  expect_error("--source k.cu --arg h.shape=[64,70000]", {"'h'", "131072 x 65536"});
  write("k.cu", start + "y[i] = tex1Dfetch<float4>(h, i).w; }");
  EXPECT_EQ(run("--source k.cu").status, 0);
  expect_error("--source k.cu --arg h.type=float32", {"'h'", "4 channels"});
  write("k.cu", start + "surf1Dwrite(y[i], h, 4 * i); }");
  expect_error("--source k.cu", {"the type of 'h'"});
  EXPECT_EQ(run("--source k.cu --arg h.shape=[64] --arg h.type=float").status, 0);
}

TEST_F(Baseline, AStructMustHaveTheCompilersLayout) {
  const auto with_fields = [&](const std::string& fields) {
    write_kernel(R"(struct Job { int n; float2 gain; float* y; };
      __global__ void k(Job job) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < job.n) job.y[i] = job.gain.y; })",
                 R"({"args": [{"name": "job", "fields": [{"type": "int32", "value": "n"}, )" + fields +
                     R"(, {"type": "float32", "count": "n"}]}]})");
  };
  const std::string number = R"({"type": "float32", "value": 2})";
  with_fields(number + ", " + number);
  EXPECT_EQ(run("--spec k.json").status, 0);
  with_fields(R"({"type": "int32", "value": 0}, )" + number + ", " + number);
  EXPECT_EQ(run("--spec k.json").status, 0) << "the spec may give the padding itself";
  with_fields(number);
  expect_error("--spec k.json", {"layout", "gain.y: 4 bytes at offset 12"});
  with_fields(number + R"(, {"type": "int32", "value": 2})");
  expect_error("--spec k.json", {"'gain.y'", "float32"});
}

}  // namespace
}  // namespace autotune::test
