#pragma once

#include <gmock/gmock.h>

namespace autotune::test {

/// Matches a text that holds every one of `parts`.
template <class... Parts>
auto mentions(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

/// Matches a function that throws an `Exception` whose message holds every one of `parts`:
///   EXPECT_THAT([&] { parse_size("1x"); }, fails_with<BadInput>("1x", "16M"));
template <class Exception, class... Parts>
auto fails_with(const Parts&... parts) {
  return testing::ThrowsMessage<Exception>(mentions(parts...));
}

}  // namespace autotune::test
