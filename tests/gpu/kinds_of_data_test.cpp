// Each kind of data that a spec can describe, against an answer that the host has worked out.
#include "helpers/kinds_of_data.hpp"

#include "gpu/tuning.hpp"

namespace autotune::test {
namespace {

class TunedData : public Tuning, public testing::WithParamInterface<KindOfData> {};

TEST_P(TunedData, GivesTheKnownAnswerAndPassesOnMadeUpData) {
  for (const auto& [name, contents] : GetParam().files) write(name, contents);
  for (const bool has_files : {true, false}) {
    const Json result = tune(GetParam().source, GetParam().spec(has_files).dump());
    for (const int block : {32, 96, 256}) EXPECT_EQ(verdict_of(result, block), "ok") << has_files;
  }
}

TEST_P(TunedData, ABlockThatSkipsOneThreadIsWrong) {
  std::string source = GetParam().source;
  source.replace(source.find("i >= n"), 6, "i >= n || (blockDim.x == 96 && i % 1000 == 7)");
  EXPECT_THAT(verdict_of(tune(source, GetParam().spec(false).dump()), 96), mentions("wrong"));
}

INSTANTIATE_TEST_SUITE_P(Each, TunedData, testing::ValuesIn(kinds_of_data()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace autotune::test
