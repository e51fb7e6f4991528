#include "support/hash.hpp"

#include "helpers/property.hpp"

namespace autotune {
namespace {

// Stored profiles hold these hashes, so a change of function would make them all stale.
TEST(Hash, IsXxh3) { EXPECT_EQ(hash(""), "2d06800538d394c2"); }

RC_GTEST_PROP(Hash, IsSixteenDigitsThatDependOnEveryByte, (const std::string& text)) {
  RC_ASSERT(hash(text).size() == 16U);
  RC_ASSERT(hash(text) != hash(text + '\0'));
}

}  // namespace
}  // namespace autotune
