#include "core/verdict.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "helpers/matchers.hpp"

namespace autotune::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Summary summary_of(const std::vector<double>& written) {
  Summary summary;
  for (const double value : written) {
    ++summary.changed;
    summary.numbers += std::isnan(value) ? 0 : 1;
    summary.float_sum += value;
    if (!std::isnormal(value)) continue;
    ++summary.nonzero;
    summary.exponents += static_cast<unsigned long long>(std::ilogb(value));
  }
  return summary;
}

const Buffer output{.name = "y", .access = Access::out, .data = {Data::Kind::poison}};

TEST(Agreement, NanEqualsOnlyNanAndAnInfinityOnlyItself) {
  constexpr Tolerance loose{1e300, 1e300};
  for (const double special : {nan, infinity, -infinity}) {
    EXPECT_TRUE(agrees(special, special, {}));
    EXPECT_FALSE(agrees(special, 1, loose));
    EXPECT_FALSE(agrees(1, special, loose));
  }
  EXPECT_FALSE(agrees(infinity, -infinity, loose));
  EXPECT_TRUE(agrees(0.0, -0.0, {}));
}

TEST(Agreement, PoisonIsANanInEveryFloatType) {
  for (const Element element : {Element::float16, Element::bfloat16, Element::float32, Element::float64}) {
    EXPECT_THAT(format_element(element, poison_bits), mentions("nan"));
  }
}

TEST(Tolerance, AWideSoftmaxThatIsHalfOffIsWrong) {
  constexpr double share = 1.0 / 50000;
  const Tolerance tolerance = tolerance_for(output, summary_of(std::vector(50000, share)));
  EXPECT_FALSE(agrees(1.5 * share, share, tolerance));
  EXPECT_TRUE(agrees(1.00001 * share, share, tolerance));
}

TEST(Tolerance, AFewHugeElementsDoNotExcuseTheRest) {
  std::vector values(1000, 1.0);
  values[0] = 1e30;
  EXPECT_FALSE(agrees(1.01, 1, tolerance_for(output, summary_of(values))));
}

TEST(Tolerance, CancellationIsJudgedAgainstTheTypicalElement) {
  EXPECT_TRUE(agrees(1e-3, 0, tolerance_for(output, summary_of({100, -100, 0}))));
}

TEST(Tolerance, IntegersMatchExactlyAndTheSpecHasTheLastWord) {
  EXPECT_THAT(tolerance_for({.element = Element::int32}, summary_of({100})),
              testing::FieldsAre(0, 0, testing::_));
  EXPECT_THAT(tolerance_for({.check = {0.5, 0}}, summary_of({100})), testing::FieldsAre(0.5, 0, testing::_));
}

TEST(Sums, AReorderedOnePassesAndOneThatDropsABlockFails) {
  std::vector partials(1000, 512.0);
  const Summary want = summary_of(partials);
  EXPECT_EQ(compare_sums(output, summary_of({512000.5}), want), "");
  partials.pop_back();
  EXPECT_THAT(compare_sums(output, summary_of(partials), want), mentions("'y'", "511488", "512000"));
}

TEST(Sums, IntegersWrapAtTheirWidth) {
  const Buffer bytes{.name = "y", .element = Element::int8};
  EXPECT_EQ(compare_sums(bytes, {.integer_sum = 257}, {.integer_sum = 1}), "");
  EXPECT_THAT(compare_sums(bytes, {.integer_sum = 255}, {.integer_sum = 1}), mentions("is -1, expected 1"));
}

TEST(Reference, OneThatIsUntouchedOrAllNanProvesNothing) {
  EXPECT_EQ(weakness({output}, {summary_of({nan, 1})}), "");
  EXPECT_THAT(weakness({output}, {summary_of({nan, nan})}), mentions("only NaN", "'y'", "\"fill\""));
  EXPECT_THAT(weakness({Buffer{}, output}, {summary_of({1}), {}}), mentions("'y' untouched"));
  EXPECT_THAT(weakness({Buffer{}, {.access = Access::scratch}}, {{}, summary_of({1})}),
              mentions("every output untouched"));
}

TEST(Reference, OneMayFindNothingInRealData) {
  const Buffer real{.access = Access::in, .data = {.file = "x.npy"}};
  EXPECT_EQ(weakness({real, Buffer{}}, {{}, {}}), "");
  EXPECT_THAT(weakness({real}, {{}}), mentions("every output untouched"));
}

TEST(Workload, CountsCopiesAndTraffic) {
  constexpr std::int64_t count = 1 << 28;
  Workload workload{.buffers = {{.access = Access::in}, {.access = Access::inout}},
                    .baseline = {.counts = {count, count}}};
  EXPECT_EQ(bytes_moved(workload), 3.0 * 4 * count);
  EXPECT_NEAR(static_cast<double>(memory_needed(workload)), 5.0 * 4 * count, 16 << 20);
  workload.baseline.counts = {INT64_MAX, INT64_MAX};
  EXPECT_GT(memory_needed(workload), std::uint64_t{INT64_MAX});
}

TEST(Elements, HaveASpecsNameAndCppOnes) {
  for (const std::string& name : element_names()) {
    const Element element = parse_element(name).value();
    EXPECT_EQ(info(element).name, name);
    EXPECT_EQ(parse_element(info(element).cpp_name), element);
  }
  EXPECT_EQ(parse_element("uint16_t"), Element::uint16);
  EXPECT_EQ(parse_element("size_t"), Element::uint64);
  EXPECT_EQ(parse_element("float4"), std::nullopt);
}

// Every finite value converts to itself, and every midpoint to its even neighbour.
TEST(Elements, SixteenBitFloatsRoundToNearestEven) {
  const auto half = [](std::uint32_t bits) {
    return bits < 1024 ? std::ldexp(bits, -24)
                       : std::ldexp(bits % 1024 + 1024, static_cast<int>(bits / 1024) - 25);
  };
  for (std::uint32_t bits = 0; bits < 0x7c00; ++bits) {
    ASSERT_EQ(float_bits(Element::float16, -half(bits)), bits | 0x8000U);
    ASSERT_EQ(float_bits(Element::float16, (half(bits) + half(bits + 1)) / 2), bits + bits % 2);
  }
  const auto brain = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
  for (std::uint32_t bits = 0; bits < 0x7f80; ++bits) {
    ASSERT_EQ(float_bits(Element::bfloat16, brain(bits << 16U)), bits);
    ASSERT_EQ(float_bits(Element::bfloat16, brain(bits << 16U | 0x8000U)), bits + bits % 2);
  }
  EXPECT_EQ(float_bits(Element::float16, 1e300), 0x7c00U);
  EXPECT_EQ(format_element(Element::float16, float_bits(Element::float16, -2.5)), "-2.5");
}

}  // namespace
}  // namespace autotune::test
