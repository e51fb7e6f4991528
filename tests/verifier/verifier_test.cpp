#include "gpu/verifier.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <span>

#include "gpu/elements.hpp"

namespace autotune::device {
namespace {

using testing::HasSubstr;

constexpr int count = 64;

/// The kernel under test is a function on the host, which gets the input `x` and the output `y`.
class Verification : public testing::Test {
 protected:
  using Kernel = std::function<void(float* x, float* y)>;

  static void number_the_elements(float* /*x*/, float* y) { std::iota(y, y + count, 1.0F); }

  std::string adopt(const Kernel& baseline, bool is_probe = false) {
    verifier_.reset();
    buffers_.clear();
    for (const Buffer& buffer : {input, output}) buffers_.emplace_back(buffer, count, 1, TestData{}, nullptr);
    Verifier& verifier = verifier_.emplace(buffers_, TestData::Kind::usual, nullptr);
    launch(baseline);
    return verifier.adopt(call_, is_probe);
  }

  std::string check(const Kernel& kernel) {
    launch(kernel);
    return verifier_.value().check(call_);
  }

  /// Checks a config that does what `number_the_elements` does, and then `more`.
  std::string check_with(const Kernel& more) {
    return check([&](float* x, float* y) {
      number_the_elements(x, y);
      more(x, y);
    });
  }

  static Data filled_with(float value) { return {Data::Kind::fill, std::bit_cast<std::uint32_t>(value)}; }

  Buffer input{.name = "x", .element = Element::float32, .access = Access::in, .data = filled_with(2)};
  Buffer output{
      .name = "y", .element = Element::float32, .access = Access::out, .data = {Data::Kind::poison}};

 private:
  void launch(const Kernel& kernel) {
    buffers_[1].reset();
    kernel(reinterpret_cast<float*>(buffers_[0].data()), reinterpret_cast<float*>(buffers_[1].data()));
  }

  KernelCall call_{.counts = {count, count}};
  Buffers buffers_;
  std::optional<Verifier> verifier_;
};

TEST_F(Verification, RoundingPassesAndTheFirstWrongElementIsNamed) {
  ASSERT_EQ(adopt(number_the_elements), "");
  EXPECT_EQ(check_with([](float*, float* y) { y[9] *= 1 + 0x1p-23F; }), "");
  EXPECT_EQ(check_with([](float*, float* y) { y[40] = y[9] = 0; }),
            "y[9] is 0, expected 10 (2 of 64 differ)");
  EXPECT_EQ(check(number_the_elements), "") << "one config's mistake is not held against the next";
}

TEST_F(Verification, AnUnwrittenElementDoesNotPassForANaN) {
  const auto all_but_the_last = [](float*, float* y) { std::iota(y, y + count - 1, 1.0F); };
  ASSERT_EQ(adopt([&](float* x, float* y) {
              all_but_the_last(x, y);
              y[count - 1] = std::numeric_limits<float>::quiet_NaN();
            }),
            "");
  EXPECT_THAT(check(all_but_the_last), HasSubstr("y[63] is unwritten"));
}

TEST_F(Verification, AnIntegerThatLooksLikePoisonPassesWithinTheTolerance) {
  output.element = Element::int8;
  output.check.atol = 1;
  const auto write = [](std::int8_t value) {
    return [=](float*, float* y) { std::fill_n(reinterpret_cast<std::int8_t*>(y), count, value); };
  };
  ASSERT_EQ(adopt(write(-90)), "");
  EXPECT_EQ(check(write(static_cast<std::int8_t>(poison_bits))), "");
  EXPECT_THAT(check(write(-92)), HasSubstr("y[0] is -92, expected -90"));
}

TEST_F(Verification, AStrayWriteIsNamedAndRepaired) {
  ASSERT_EQ(adopt(number_the_elements), "");
  EXPECT_EQ(check_with([](float*, float* y) { y[-3] = 1; }), "it writes out of bounds at y[-3]");
  EXPECT_EQ(check_with([](float*, float* y) { y[count] = 1; }),
            "it writes out of bounds at y[64]; \"count\" is 64");
  EXPECT_EQ(check_with([](float* x, float*) { x[5] = 1; }), "it changes x[5], whose \"access\" is \"in\"");
  EXPECT_EQ(check(number_the_elements), "");
}

TEST_F(Verification, ABaselineMustStayInBoundsAndWriteSomething) {
  EXPECT_THAT(adopt([](float*, float* y) { std::iota(y, y + count + 1, 1.0F); }), HasSubstr("out of bounds"));
  EXPECT_NE(adopt([](float*, float*) {}), "");
  EXPECT_EQ(adopt([](float*, float*) {}, true), "") << "at an untuned size, it may write nothing";
  EXPECT_THAT(check(number_the_elements), HasSubstr("expected unwritten"));
}

TEST_F(Verification, ASkippedUpdateFailsThoughTheValueIsWithinTolerance) {
  output.access = Access::inout;
  output.data = filled_with(1000);
  const auto update = [](int elements) {
    return [=](float*, float* y) { std::for_each_n(y, elements, [](float& value) { value += 0.005F; }); };
  };
  ASSERT_EQ(adopt(update(count)), "");
  EXPECT_EQ(check(update(count)), "");
  EXPECT_THAT(check(update(count / 2)), HasSubstr("y[32] is 1000, expected 1000.005, from 1000 (32 of 64"));
}

TEST_F(Verification, PartialSumsMayBeSplitInAnyWayButMustAddUp) {
  output.check.by_sum = true;
  ASSERT_EQ(adopt(number_the_elements), "");
  EXPECT_EQ(check([](float*, float* y) { y[0] = y[1] = 1040; }), "");
  EXPECT_NE(check([](float*, float* y) { y[0] = 1040; }), "");
}

TEST_F(Verification, AnUnorderedOutputMayBeShuffledAndRoundedButNotChanged) {
  output.check.is_unordered = true;
  ASSERT_EQ(adopt(number_the_elements), "");
  const auto reverse = [](float*, float* y) { std::reverse(y, y + count); };
  EXPECT_EQ(check_with(reverse), "");
  EXPECT_EQ(check_with([&](float* x, float* y) {
              y[3] *= 1 + 0x1p-23F;
              reverse(x, y);
            }),
            "");
  EXPECT_THAT(check_with([](float*, float* y) { y[3] = y[4]; }), HasSubstr("other elements"));
  EXPECT_THAT(check([](float*, float* y) { std::iota(y, y + count - 1, 1.0F); }),
              HasSubstr("writes 63 elements"));
}

TEST_F(Verification, ThePartsOfAnUnorderedVectorStayTogether) {
  output.check.is_unordered = true;
  output.lanes = 2;
  ASSERT_EQ(adopt(number_the_elements), "");
  EXPECT_EQ(check_with([](float*, float* y) { std::rotate(y, y + 6, y + count); }), "");
  EXPECT_NE(check_with([](float*, float* y) { std::swap(y[1], y[3]); }), "");
}

TEST_F(Verification, UnorderedVectorsThatNearlyTieFindTheirPartners) {
  output.check.is_unordered = true;
  output.lanes = 2;
  const auto write = [](float step) {
    return [=](float*, float* y) {
      for (int i = 0; i < count; ++i)
        y[i] = i % 2 == 0 ? 1 + step * static_cast<float>(i + 2) : static_cast<float>(i);
    };
  };
  ASSERT_EQ(adopt(write(0x1p-23F)), "");
  EXPECT_EQ(check(write(-0x1p-23F)), "");
}

TEST_F(Verification, ManyEightBitFloatsMayNotBeOffByAStep) {
  output.element = Element::float8_e4m3;
  const auto write = [](double value) {
    return [=](float*, float* y) {
      std::fill_n(reinterpret_cast<std::uint8_t*>(y), count, float_bits(Element::float8_e4m3, value));
    };
  };
  ASSERT_EQ(adopt(write(1.5)), "");
  EXPECT_THAT(check(write(1.375)), HasSubstr("y[0] is 1.375, expected 1.5"));
  EXPECT_THAT(check([](float*, float*) {}), HasSubstr("unwritten"));
  output.check.rtol = 0.125;
  ASSERT_EQ(adopt(write(1.5)), "");
  EXPECT_EQ(check(write(1.375)), "");
}

TEST(EightBitFloats, RoundDownToTheNearestBelow) {
  for (const Element element : {Element::float8_e4m3, Element::float8_e5m2}) {
    const Codec codec = Codec::of(element);
    for (int step = -4000; step <= 4000; ++step) {
      const double real = 1e-9 * step * step * step;
      double best = -1000;
      for (std::uint64_t bits = 0; bits < 256; ++bits) {
        if (codec.value(bits) <= real) best = std::max(best, codec.value(bits));
      }
      ASSERT_EQ(codec.value(codec.float8_below(real)), best) << real;
    }
  }
}

TEST(ArraysOfStructs, AFieldGoesToItsPlaceAndComesBack) {
  const DeviceBuffer structs({.element = Element::uint8, .data = {Data::Kind::fill}, .struct_bytes = 12}, 24,
                             1, {}, nullptr);
  const DeviceBuffer field(
      {.element = Element::int16, .data = {Data::Kind::fill, 7}, .lanes = 2, .field = FieldPlace{0, 4}}, 4, 1,
      {}, nullptr);
  structs.insert_field(field);
  structs.reset();
  const std::span shorts(reinterpret_cast<std::int16_t*>(structs.data()), 12);
  EXPECT_THAT(std::vector(shorts.begin(), shorts.end()),
              testing::ElementsAre(0, 0, 7, 7, 0, 0, 0, 0, 7, 7, 0, 0));
  shorts[9] = 3;
  structs.extract_field(field);
  const auto* const elements = reinterpret_cast<const std::int16_t*>(field.data());
  EXPECT_THAT(std::vector(elements, elements + 4), testing::ElementsAre(7, 7, 7, 3));
}

}  // namespace
}  // namespace autotune::device
