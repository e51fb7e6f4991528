#include "engine/allowed_size.hpp"

#include <gtest/gtest.h>

#include <bit>

namespace autotune::test {
namespace {

std::string rounded_up(std::int64_t w, std::int64_t h, const Values& known,
                       const std::function<bool(std::int64_t, std::int64_t)>& condition) {
  const auto size = round_up_to_allowed({{"w", w}, {"h", h}}, known, 2, [&](const Values& next) {
    return condition(next[0].value, next[1].value);
  });
  return size ? to_string(*size) : "none";
}

TEST(AllowedSize, IsTheNextThatMeetsTheConditions) {
  const Values known{{"w", 3000}, {"h", 1026}};
  EXPECT_EQ(rounded_up(33, 2, known, [](auto, auto) { return true; }), "w=33,h=2");
  EXPECT_EQ(rounded_up(501, 2, known, [](auto w, auto h) { return w % 250 == 0 && h % 3 == 0; }),
            "w=750,h=3");
  EXPECT_EQ(rounded_up(1, 131, known, [](auto, auto h) { return (h - 2) % 128 == 0; }), "w=1,h=258");
  EXPECT_EQ(rounded_up(4000, 1, known, [](auto w, auto) { return w <= 3000; }), "none");
}

TEST(AllowedSize, KeepsAxesTogetherThatAConditionTies) {
  const Values known{{"w", 1024}, {"h", 1024}};
  EXPECT_EQ(rounded_up(33, 2, known, [](auto w, auto h) { return w == h && w % 16 == 0; }), "w=48,h=48");
  EXPECT_EQ(
      rounded_up(3000, 2, known, [](auto w, auto h) { return w == h && std::has_single_bit(0ULL + w); }),
      "w=4096,h=4096");
}

}  // namespace
}  // namespace autotune::test
