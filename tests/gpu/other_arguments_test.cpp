// A lookup knows only the size, so its winner must also suit arguments that the spec does not have.
#include <fmt/format.h>

#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

class OtherArguments : public Tuning {
 protected:
  /// Tunes k(n, flag, x, y, d). The baseline of 32 threads is slow, so a block of 512 wins if it passes.
  [[nodiscard]] std::string verdict(const std::string& body, const std::string& flag, const std::string& d,
                                    const std::string& patch = "{}") const {
    Json spec =
        Json::parse(fmt::format(R"({{"block": [512], "baseline": {{"block_x": 32}}, "waves": [0], "args": [
        {{"name": "n", "type": "int32", "value": "n"}}, {{"name": "flag", "type": "int32", "value": {}}},
        {{"name": "x", "type": "float32", "count": "n", "access": "in"}},
        {{"name": "y", "type": "float32", "count": "n", "access": "out"}}, {{"name": "d", {}}}]}})",
                                flag, d));
    spec.update(Json::parse(patch));
    const std::string source =
        fmt::format(R"(__global__ void k(int n, int flag, const float* x, float* y, float* d) {{
        if (blockDim.x == 32) __nanosleep(2000);
        int i = blockIdx.x * blockDim.x + threadIdx.x; {} }})",
                    body);
    return verdict_of(tune(source, spec.dump(), {"--fresh"}), 512);
  }

  static constexpr const char* buffer = R"("type": "float32", "count": "n")";
};

TEST_F(OtherArguments, APathBehindAFlagMeetsSeveralBlocks) {
  const auto body = [](const char* condition) {
    return fmt::format(
        "if (i >= n) return; y[i] = x[i]; if ({}) d[i] = blockIdx.x * blockDim.x < 4096 ? 0 : threadIdx.x;",
        condition);
  };
  EXPECT_THAT(verdict(body("flag"), "0", buffer), mentions("wrong", "flag=1"));
  EXPECT_THAT(verdict(body("!flag"), "1", buffer), mentions("wrong", "flag=0"));
  EXPECT_EQ(
      verdict("if (i >= n) return; y[i] = x[i]; if (flag) d[i] = x[i] + threadIdx.x % 32;", "0", buffer),
      "ok");
}

TEST_F(OtherArguments, APointerThatIsNullOrSharedGetsABufferOfItsOwn) {
  constexpr const char* null = R"("null": true)";
  EXPECT_THAT(verdict("if (i >= n) return; y[i] = x[i]; if (d) d[i] = threadIdx.x;", "0", null),
              mentions("wrong", "null or aliased pointer"));
  EXPECT_THAT(verdict("if (i < n) y[i] = x[i] + (d ? d[threadIdx.x] : 0);", "0", null), mentions("wrong"));
  EXPECT_THAT(verdict("if (i >= n) return; if (flag) d[i] = x[i - threadIdx.x]; y[i] = x[i];", "0",
                      R"("alias": "y")"),
              mentions("wrong", "flag=1"));
  EXPECT_EQ(verdict("if (i < n) y[i] = x[i] + (d ? d[i - i % 32 + threadIdx.x % 32] : 0);", "0", null), "ok");
}

TEST_F(OtherArguments, AMadeUpBufferHasThePointersTypeAndRoundsLikeIt) {
  const auto verdict_with = [&](const char* body, const char* d) {
    const std::string source = fmt::format(R"(#include <cuda_fp16.h>
        __global__ void k(int n, __half* y, __half* d) {{
          if (blockDim.x == 256) __nanosleep(20000);
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i >= n) return; {} }})",
                                           body);
    return verdict_of(tune(source,
                           fmt::format(R"({{"block": [128], "waves": [0], "args": [
        {{"name": "n", "type": "int32", "value": "n"}},
        {{"name": "y", "type": "float16", "count": "n", "range": [1, 2]}}, {{"name": "d", {}}}]}})",
                                       d),
                           {"--fresh"}),
                      128);
  };
  constexpr const char* rounds = "float v = y[i]; y[i] = 2 * v; if (d) d[i] = v * (3 + blockDim.x * 1e-6f);";
  EXPECT_EQ(verdict_with(rounds, R"("null": true)"), "ok");
  EXPECT_EQ(verdict_with(rounds, R"("alias": "y")"), "ok");
  // One NaN among the inputs would make every sum NaN, and those would all agree.
  EXPECT_THAT(verdict_with(
                  "float v = y[i]; for (int j = 0; d && j < blockDim.x; ++j) v += (float)d[j]; y[i] = 2 * v;",
                  R"("null": true)"),
              mentions("wrong"));
}

TEST_F(OtherArguments, IdleBlocksDoNotHideABlockThatCoversTooLittle) {
  constexpr const char* given_grid =
      R"({"sizes": [{"blocks_x": 65536}], "threads": null, "grid": ["blocks_x"], "args": [
      {"name": "n", "type": "int32", "value": 20}, {"name": "flag", "type": "int32", "value": 2},
      {"name": "x", "type": "float32", "count": 20, "access": "in"},
      {"name": "y", "type": "float32", "count": 20, "access": "out"}, {"name": "d", "null": true}]})";
  constexpr const char* body = R"(if (blockDim.x == 32) __nanosleep(20000);
      const int covered = blockDim.x == 32 ? 32 : 24;
      i = blockIdx.x * covered + threadIdx.x;
      if (threadIdx.x < covered && i < n) y[i] = x[i];)";
  EXPECT_THAT(verdict(body, "0", buffer, given_grid), mentions("wrong", "n=65536"));
}

}  // namespace
}  // namespace autotune::test
