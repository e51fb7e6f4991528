#include "output/header/advice.hpp"

#include "generate/specs.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Advice : public WithSpecs {
 protected:
  /// For a spec with these members, where `best` takes 1.5 us and the baseline 2.5.
  std::vector<std::string> advice(const std::string& members, const Winner& best,
                                  bool is_tuned_build = false) {
    const fs::path file = write_spec("k", members);
    const SourceKernel kernel(parse_spec(read_json(file, max_spec_bytes), folder(), file).front(), compilers);
    KernelProfile entry = kernel.untuned_profile(kernel.spec(), h100);
    entry.sizes = {at(1000, best)};
    if (is_tuned_build) entry.tuned_build = {best.config, 4};
    return advice_for(kernel.spec(), kernel.unit().sources(), entry, h100.sm_count);
  }

  const std::string with_template = R"("kernel": "kernel<ITEMS>", "params": {"ITEMS": [1, 4]})";
};

TEST_F(Advice, IsNotGivenWhereThePlainFormHasTheWinner) {
  EXPECT_THAT(advice("", winner({64})), IsEmpty());
  EXPECT_THAT(advice(with_template, winner({64}, 0, {{"ITEMS", 1}})), IsEmpty());
}

TEST_F(Advice, NamesTheLineThatNeedsTheLambdaForm) {
  const Winner best = winner({64}, 0, {{"ITEMS", 4}});
  write(
      "kernel.cu",
      "template <int N> __global__ void kernel(long, float*) {}\nvoid f() {\n kernel<1><<<1, 1>>>(1, 0); }");
  EXPECT_THAT(
      advice(with_template, best),
      ElementsAre(mentions("ITEMS=4 is 1.67x", "kernel.cu:3",
                           "tuned::k(n, y, [&](auto c) { c.launch(kernel<c.ITEMS>, stream, n, y); });")));
  write("kernel.cu", "void f() { tuned::k(1, [&](auto c) {}); }");
  EXPECT_THAT(advice(with_template, best), IsEmpty());
}

TEST_F(Advice, GivesTheLookupEveryPointer) {
  const std::string arguments = R"(, "args": [{"name": "n", "type": "int64", "value": 0},
      {"name": "y", "type": "float32", "count": "n"}, {"name": "bias", "null": true},
      {"name": "view", "fields": [{"name": "data", "alias": "y"}, {"name": "step", "type": "int64", "value": 0}]}])";
  EXPECT_THAT(advice(with_template + arguments, winner({64}, 0, {{"ITEMS", 4}})),
              ElementsAre(mentions("tuned::k(n, y, bias, view.data, [&](auto c)")));
}

TEST_F(Advice, DoesNotHideAnArgumentWithTheLambdasParameter) {
  const std::string arguments = R"(, "args": [{"name": "n", "type": "int64", "value": "n"},
      {"name": "c", "type": "float32", "count": "n"}])";
  EXPECT_THAT(advice(with_template + arguments, winner({64}, 0, {{"ITEMS", 4}})),
              ElementsAre(mentions("[&](auto c2) { c2.launch(kernel<c2.ITEMS>, stream, n, c); }")));
  const std::string size_c = R"(, "sizes": [{"n": 1000, "c": 3}], "axes": ["n"], "args": [
      {"name": "step", "type": "int64", "value": "ITEMS * c"}, {"name": "c2", "type": "float32", "count": "n"}])";
  EXPECT_THAT(advice(with_template + size_c, winner({64}, 0, {{"ITEMS", 4}})),
              ElementsAre(mentions("[&](auto c3)", "stream, c3.ITEMS * c, c2);")));
}

TEST_F(Advice, NamesACarveout) {
  Winner best = winner({64});
  best.config.carveout = 50;
  EXPECT_THAT(advice(R"("carveout": [-1, 50])", best),
              ElementsAre(mentions("needs a carveout", "c.launch(kernel,")));
}

TEST_F(Advice, GivesTheFlagsOfAnotherBuild) {
  Winner best = winner({64});
  best.config.max_registers = 32;
  const std::string limits = R"("max_registers": [0, 32])";
  EXPECT_THAT(advice(limits, best, true),
              ElementsAre(mentions("-DAUTOTUNE_MAX_REGISTERS_k=32 --maxrregcount=32")));
  EXPECT_THAT(advice(limits, best), ElementsAre(mentions("1.67x", "only one", "--maxrregcount=32")));
}

}  // namespace
}  // namespace autotune::test
