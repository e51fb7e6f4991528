#include "core/test_data.hpp"

#include <bit>

#include "core/verdict.hpp"
#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

using enum TestData::Kind;
constexpr std::array all_kinds{usual, zero_start, zeros, counting, wide, negative, spike, infinities, nans};

/// The contents of a buffer of float32 or int32, as the GPU's fill makes them.
std::vector<double> contents(const Buffer& buffer, TestData data, std::uint64_t count = 1000) {
  const Pattern pattern = elements_pattern(buffer, count, 1, data);
  const bool is_float = buffer.element == Element::float32;
  const auto value_of = [&](std::uint64_t bits) {
    return is_float ? double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))}
                    : static_cast<std::int32_t>(bits);
  };
  std::vector<double> values;
  for (std::uint64_t i = 0; i < count; ++i) {
    if (const int mark = pattern.mark_of(i); mark != 0) {
      values.push_back(value_of(mark == 1 ? pattern.first_mark : pattern.second_mark));
    } else if (pattern.kind == Pattern::Kind::constant) {
      values.push_back(value_of(pattern.bits));
    } else {
      values.push_back(is_float ? pattern.real_at(i) : std::floor(pattern.real_at(i)));
    }
  }
  return values;
}

TEST(TestData, OffsetsRiseFromZeroToTheTotalInUnevenRows) {
  for (const std::uint64_t rows : {1, 2, 3, 33, 1000, 5003}) {
    for (const TestData::Kind kind : {usual, zeros, wide}) {
      const Buffer buffer{.element = Element::int32,
                          .data = {.kind = Data::Kind::offsets, .high = 8.0 * static_cast<double>(rows)}};
      const Pattern pattern = elements_pattern(buffer, rows + 1, 1, {kind});
      EXPECT_EQ(pattern.offset_at(0), 0);
      EXPECT_EQ(pattern.offset_at(rows), 8 * rows);
      std::uint64_t longest = 0;
      for (std::uint64_t row = 0; row < rows; ++row) {
        ASSERT_LE(pattern.offset_at(row), pattern.offset_at(row + 1));
        longest = std::max(longest, pattern.offset_at(row + 1) - pattern.offset_at(row));
      }
      if (kind == zeros) {
        EXPECT_EQ(longest, 8);
      } else if (rows > 1000) {
        EXPECT_GT(longest, kind == wide ? 128 : 16);
      }
    }
  }
}

TEST(TestData, EveryKindStaysWithinTheSpecsRange) {
  for (const Element element : {Element::float32, Element::int32}) {
    for (const auto& [low, high] : {std::pair(0, 1), {3, 4}, {-7, -2}, {-100, 5}, {1, 1000000}}) {
      const Buffer buffer{.element = element,
                          .data = {.kind = Data::Kind::range, .low = 1.0 * low, .high = 1.0 * high}};
      for (const TestData::Kind kind : all_kinds)
        EXPECT_THAT(contents(buffer, {kind}),
                    testing::Each(testing::AllOf(testing::Ge(low), testing::Lt(high))))
            << describe(kind);
    }
  }
}

TEST(TestData, AFillAndAFileNeverChange) {
  for (const TestData::Kind kind : all_kinds) {
    EXPECT_FALSE(varies({.data = {Data::Kind::fill}}, kind));
    EXPECT_FALSE(varies({.data = {Data::Kind::file}}, kind));
  }
}

TEST(TestData, AnIntegerOutputAlsoStartsAsSomethingOtherThanPoison) {
  const Buffer output{.element = Element::int32, .access = Access::out, .data = {Data::Kind::poison}};
  EXPECT_THAT(contents(output, {usual}), testing::Each(static_cast<std::int32_t>(poison_bits)));
  EXPECT_THAT(contents(output, {zero_start}), testing::Each(0));
}

TEST(TestData, ASpikeStandsAloneWhereItIsAskedFor) {
  for (const auto& [place, index] : {std::pair(0.0, 0), {0.5, 499}, {1.0, 999}}) {
    std::vector<double> values = contents({}, {spike, place});
    const double peak = std::exchange(values.at(index), 0);
    EXPECT_GT(peak, 100 * std::ranges::max(values));
  }
}

TEST(TestData, ASumOfOnesShowsOneMissingWarp) {
  const std::vector<double> values = contents({}, {counting}, 1 << 14);
  for (auto warp = values.begin(); warp != values.end(); warp += warp_size)
    EXPECT_GE(std::count(warp, warp + warp_size, 1), 1);
  const Summary total{.nonzero = 1, .exponents = 17};
  EXPECT_TRUE(agrees(131071, 131072, tolerance_for({}, total)));
  EXPECT_FALSE(agrees(131071, 131072, tolerance_for({}, total, counting)));
}

TEST(TestData, FloatsThatAreSummedIntoADoubleMayRoundMoreOnWideData) {
  const Buffer total{.element = Element::float64, .check = {.rtol = 1e-7}};
  EXPECT_FALSE(agrees(19057929.1, 19057934.4, tolerance_for(total, {})));
  EXPECT_TRUE(agrees(19057929.1, 19057934.4, tolerance_for(total, {}, wide)));
  EXPECT_FALSE(agrees(131071, 131072, tolerance_for(total, {}, counting)));
}

TEST(TestData, AnInputsGuardBandIsNotAlwaysNan) {
  const Buffer input{.access = Access::in};
  EXPECT_THAT(format_element(input.element, guard_pattern(input, 1, usual).bits), mentions("nan"));
  EXPECT_GT(guard_pattern(input, 1, spike).low, std::ranges::max(contents(input, {spike})));
  EXPECT_LT(guard_pattern(input, 1, negative).high, std::ranges::min(contents(input, {negative})));
}

TEST(Change, AnUpdateBelowTheToleranceMustStillHappen) {
  const Summary reference{.updates = 1, .update_exponents = static_cast<unsigned long long>(-17)};
  const ChangeTolerance tolerance = change_tolerance_for({}, reference);
  EXPECT_TRUE(changes_alike(0.50001, 0.50001, 0.5, tolerance));
  EXPECT_TRUE(changes_alike(0.5000101, 0.50001, 0.5, tolerance));
  EXPECT_FALSE(changes_alike(0.5, 0.50001, 0.5, tolerance));
  EXPECT_FALSE(changes_alike(0.50002, 0.50001, 0.5, tolerance));
  EXPECT_FALSE(changes_alike(0.50001, 0.5, 0.5, tolerance));
}

}  // namespace
}  // namespace autotune::test
