// An alternative that agrees with the first kernel on the spec's own arguments, and on no others, must not
// win.
#include <fmt/format.h>

#include <array>

#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

struct Race {
  const char* name;
  const char* parameters;  // They follow `int n`.
  const char* arguments;
  const char* right;  // These two are bodies for the thread `i`.
  const char* wrong;
  const char* reason;
};

class Alternatives : public Tuning, public testing::WithParamInterface<Race> {
 protected:
  /// Races a slow kernel that has the right body against a quick one that has `body`.
  [[nodiscard]] Json quick_kernels_trial(const char* body) const {
    const Race& race = GetParam();
    const std::string source = fmt::format(R"(
        struct Pair {{ float first, second; }};
        struct Options {{ const int* mask; }};
        #define START const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= n) return;
        __global__ void k(int n, {0}) {{
          for (const long long start = clock64(); clock64() - start < 40000;) continue;
          START {1}
        }}
        __global__ void quick(int n, {0}) {{ START {2} }})",
                                           race.parameters, race.right, body);
    const std::string spec = fmt::format(R"({{"sizes": [{{"n": 4096}}], "block": [256], "waves": [0],
        "alternatives": [{{"kernel": "quick"}}], "args": [{{"name": "n", "type": "int32", "value": "n"}}, {}]}})",
                                         race.arguments);
    const Json result = tune(source, spec, {"--fresh"});
    for (Json trial : result.at("trials")) {
      trial["is_best"] = result["best"]["params"]["kernel"] == "quick";
      if (trial["params"]["kernel"] == "quick") return trial;
    }
    return {};
  }
};

TEST_P(Alternatives, WinOnlyIfTheyAreRight) {
  const Json right = quick_kernels_trial(GetParam().right);
  EXPECT_EQ(right.at("is_best"), true) << right;
  const Json trial = quick_kernels_trial(GetParam().wrong);
  EXPECT_EQ(trial.at("status"), "wrong");
  EXPECT_THAT(trial.at("reason").get<std::string>(), mentions(GetParam().reason));
}

constexpr std::array<Race, 10> races{{
    {"FactorOfZero", "float beta, const float* x, float* y",
     R"({"name": "beta", "type": "float32", "value": 0}, {"type": "float32", "count": "n", "access": "in"},
        {"type": "float32", "count": "n"})",
     "y[i] = x[i] + beta * y[i];", "y[i] = x[i];", "beta=0.5"},
    {"PathForZero", "float beta, const float* x, float* y",
     R"({"name": "beta", "type": "float32", "value": 2}, {"type": "float32", "count": "n", "access": "in"},
        {"type": "float32", "count": "n"})",
     "y[i] = beta == 0 ? 2 * x[i] : x[i] + beta * y[i];", "y[i] = x[i] + beta * y[i];", "beta=0"},
    {"FactorsOnAnOutput", "float alpha, float beta, float* y",
     R"({"type": "float32", "value": 1}, {"type": "float32", "value": 0},
        {"type": "float32", "count": "n", "access": "out"})",
     "y[i] = alpha * i + (beta != 0 ? beta * y[i] : 0);",
     "y[i] = alpha * (i + (beta != 0 ? beta * y[i] : 0));", "every float that is 0 or 1"},
    {"MaskOfBytes", "const unsigned char* mask, float* y",
     R"({"null": true}, {"type": "float32", "count": "n"})", "y[i] *= !mask || mask[i] ? 2 : 0;",
     "y[i] *= 2 * (mask ? mask[i] : 1);", "null or aliased"},
    {"OptionalList", "int* length, int* list, int* squares",
     R"({"type": "int32", "count": 1, "fill": 0},
        {"type": "int32", "count": "n", "access": "out", "compare": "unordered"}, {"null": true})",
     "const int at = atomicAdd(length, 1); list[at] = i; if (squares) squares[at] = i * i;",
     "list[atomicAdd(length, 1)] = i;", "null or aliased"},
    {"MaskOfFloats", "const float* mask, float* y", R"({"null": true}, {"type": "float32", "count": "n"})",
     "if (!mask || mask[i] > 0) y[i] *= 2;", "y[i] *= 2;", "zeros for any null"},
    {"MaskInAStruct", "Options options, float* y",
     R"({"fields": [{"name": "mask", "null": true}]}, {"type": "float32", "count": "n"})",
     "if (!options.mask || options.mask[i]) y[i] *= 2;", "if (!options.mask || options.mask[0]) y[i] *= 2;",
     "null or aliased"},
    {"AliasOfStructs", "const Pair* in, Pair* out",
     R"({"name": "in", "count": "n", "fields": [{"type": "float32"}, {"type": "float32"}]}, {"alias": "in"})",
     "const Pair own = in[i]; out[i] = {2 * own.first, own.second};", "out[i].first = 2 * in[i].first;",
     "null or aliased"},
    {"WeightsOfLongRows", "const int* start, const float* weights, float* y",
     R"({"type": "int32", "count": "n + 1", "access": "in", "offsets": "32 * n"}, {"null": true},
        {"type": "float32", "count": "n"})",
     "for (int j = start[i]; j < start[i + 1]; ++j) y[i] += weights ? weights[j] : 1;",
     "for (int j = start[i]; j < start[i + 1]; ++j) y[i] += weights && j < start[i] + 16 ? weights[j] : 1;",
     "null or aliased"},
    {"ListWithGaps", "int* length, int* list",
     R"({"type": "int32", "count": 1, "fill": 0},
        {"name": "list", "type": "int32", "count": "n", "access": "out", "compare": "unordered"})",
     "if (i % 2 == 0) list[atomicAdd(length, 1)] = i;",
     "if (i % 2 == 0) { atomicAdd(length, 1); list[i] = i; }", "random values in 'list'"},
}};

INSTANTIATE_TEST_SUITE_P(, Alternatives, testing::ValuesIn(races),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace autotune::test
