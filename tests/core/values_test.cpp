#include "core/values.hpp"

#include "core/spec.hpp"
#include "helpers/matchers.hpp"
#include "helpers/property.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Sizes, EveryNotationIsExact) {
  for (const auto& [text, value] :
       std::vector<std::pair<const char*, std::int64_t>>{{"0", 0},
                                                         {" 1000000 ", 1000000},
                                                         {"1e6", 1000000},
                                                         {"2.5E+3", 2500},
                                                         {"16M", 16 << 20},
                                                         {"1.5k", 1536},
                                                         {"4 G", 4LL << 30},
                                                         {"2^24", 1 << 24},
                                                         {"10**3", 1000},
                                                         {"1.5e18", 1500000000000000000},
                                                         {"9223372036854775807", INT64_MAX}}) {
    EXPECT_EQ(parse_count(text), value) << text;
  }
}

TEST(Sizes, AnythingElseIsRefusedWithExamples) {
  for (const char* text : {"", "-1", "1.5", "1.000", "1,000", "1e-3", "1.25e1", "2^63", "1e19", "9.3e18", "M",
                           "16MB", "2^", "^2", "e", ".k", "9223372036854775808", "nan", "0x10"}) {
    EXPECT_THAT([&] { return parse_count(text); }, fails_with<BadInput>("not a size", "16M")) << text;
  }
}

RC_GTEST_PROP(Sizes, AreReadAsTheyArePrinted, (std::uint64_t w, std::uint32_t h)) {
  const Values size{{"w", static_cast<std::int64_t>(w / 2)}, {"h_2", h}};
  RC_ASSERT(parse_size(to_string(size)) == size);
}

TEST(Sizes, NamesAreAllOrNothing) {
  EXPECT_EQ(parse_size("1K"), (Values{{"", 1024}}));
  EXPECT_THAT([] { return parse_size("w=1,2"); }, fails_with<BadInput>("name each value"));
  EXPECT_THAT([] { return parse_size("w=1,w=2"); }, fails_with<BadInput>("w twice"));
}

TEST(Sizes, AreCompletedFromTheSpec) {
  Spec spec{.name = "blur", .sizes = {{{"w", 1}, {"h", 2}, {"taps", 3}}}};
  spec.rule.axes = {"w", "h"};
  EXPECT_EQ(spec.complete(parse_size("h=20,w=10")), (Values{{"w", 10}, {"h", 20}, {"taps", 3}}));
  EXPECT_THAT(spec.tuning_variables(), ElementsAre("taps"));
  EXPECT_THAT([&] { return spec.complete(parse_size("5")); }, fails_with<BadInput>("--size w=...,h=..."));
  EXPECT_THAT([&] { return spec.complete(parse_size("w=1,h=1,tap=5")); }, fails_with<BadInput>("'taps'?"));
}

TEST(Budgets, AreConfigsOrTime) {
  EXPECT_THAT(parse_budget("200"), FieldsAre(200, 0));
  EXPECT_THAT(parse_budget("1e3"), FieldsAre(1000, 0));
  EXPECT_THAT(parse_budget("0.5s"), FieldsAre(0, 0.5));
  EXPECT_THAT(parse_budget("5 min"), FieldsAre(0, 300));
  for (const char* text : {"", "0", "0s", "-1s", "5m", "1.5", "infs", "nans", "s", "2h"}) {
    EXPECT_THAT([&] { return parse_budget(text); }, fails_with<BadInput>("not a budget")) << text;
  }
}

TEST(Text, ArgumentsSplitOutsideBrackets) {
  EXPECT_THAT(split_arguments("a<b, c>, d(e, f) , g"), ElementsAre("a<b, c>", "d(e, f)", "g"));
  EXPECT_THAT(split_arguments(" "), ElementsAre());
}

TEST(Text, OnlyWholeIdentifiersAreReplaced) {
  EXPECT_EQ(
      replace_identifiers("k<N, NN, 2N>", [](auto name) { return std::string(name == "N" ? "4" : name); }),
      "k<4, NN, 2N>");
}

TEST(Text, ANearMissGetsOneSuggestionAndAFarOneTheList) {
  EXPECT_EQ(suggest("Blok", {"grid", "block"}), "did you mean 'block'?");
  EXPECT_EQ(suggest("z", {"x", "y"}), "choose from x, y");
}

TEST(Text, ShapesAndBytes) {
  EXPECT_EQ(to_string(Dims{256}), "256");
  EXPECT_EQ(to_string(Dims{8, 1, 4}), "8x1x4");
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
  EXPECT_EQ(format_bytes(UINT64_MAX), "16 EiB");
}

}  // namespace
}  // namespace autotune::test
