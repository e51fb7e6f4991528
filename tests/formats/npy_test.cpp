#include "spec/npy.hpp"

#include "helpers/matchers.hpp"
#include "helpers/property.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"

namespace autotune::test {
namespace {

std::string npy(std::string_view type, std::string_view shape, std::string_view data,
                std::string_view fortran = "False", char version = 1) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}   \n", type, fortran, shape);
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return fmt::format("\x93NUMPY{}{}{}{}{}", version, '\0', length, header, data);
}

auto parsing(const std::string& bytes, Element element = Element::int16) {
  return [=] { return parse_npy(bytes, element); };
}

using Npy = Scratch;

TEST_F(Npy, ReadsEachVersionShapeAndByteOrder) {
  EXPECT_EQ(parse_npy(npy("<i2", "(2,)", "abcd"), Element::int16), "abcd");
  EXPECT_EQ(parse_npy(npy(">i2", "(2,)", "abcd"), Element::int16), "badc");
  EXPECT_EQ(parse_npy(npy("|u1", "(2, 2)", "abcd", "False", 2), Element::uint8), "abcd");
  EXPECT_EQ(parse_npy(npy("|b1", "(1, 4)", "abcd", "True"), Element::boolean), "abcd");
  EXPECT_EQ(parse_npy(npy("<f4", "()", "abcd"), Element::float32), "abcd");
  EXPECT_EQ(parse_npy(npy("<f8", "(0, 3)", ""), Element::float64), "");
  EXPECT_EQ(parse_npy(npy("<V2", "(2,)", "abcd"), Element::bfloat16), "abcd");
}

TEST_F(Npy, SaysWhatIsWrong) {
  EXPECT_THAT(parsing("1, 2, 3, 4, 5, 6"), fails_with<BadInput>("numpy.save"));
  EXPECT_THAT(parsing(npy("<f8", "(1,)", "12345678"), Element::float32),
              fails_with<BadInput>("'<f8'", "float32"));
  EXPECT_THAT(parsing(npy("<f2", "(1,)", "12"), Element::bfloat16), fails_with<BadInput>("'<f2'"));
  EXPECT_THAT(parsing(npy("<i2", "(2, 2)", "12345678", "True")), fails_with<BadInput>("Fortran"));
  EXPECT_THAT(parsing(npy("<i2", "(3,)", "1234")), fails_with<BadInput>("needs 6 bytes"));
  EXPECT_THAT(parsing(npy("<i2", "(4294967296, 4294967296)", "")), fails_with<BadInput>("too large"));
}

TEST_F(Npy, AFileMustHoldItsBuffersCount) {
  const fs::path file = write("x.npy", npy("<i2", "(2,)", "abcd"));
  EXPECT_EQ(read_npy(file, Element::int16, 2), "abcd");
  EXPECT_THAT([&] { return read_npy(file, Element::int16, 3); },
              fails_with<BadInput>("x.npy holds 2", "is 3"));
  EXPECT_THAT([&] { return read_npy(file, Element::int8, 4); }, fails_with<BadInput>("x.npy", "int8"));
}

TEST_F(Npy, EveryTruncationIsRefused) {
  const std::string whole = npy("<i2", "(2,)", "abcd");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(parse_npy(whole.substr(0, size), Element::int16), BadInput) << size;
  }
}

RC_GTEST_FIXTURE_PROP(Npy, ADamagedHeaderGivesWholeElementsOrBadInput, (char damage)) {
  std::string bytes = npy("<i2", "(2, 1)", "abcd");
  bytes[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size() - 4))] = damage;
  try {
    RC_ASSERT(parse_npy(bytes, Element::int16).size() % 2 == 0U);
  } catch (const BadInput&) {
    RC_SUCCEED();
  }
}

TEST_F(Npy, ReadsComplexNumbersVectorsAndEightBitFloats) {
  EXPECT_EQ(parse_npy(npy("<c8", "(1,)", "abcdefgh"), Element::float32), "abcdefgh");
  EXPECT_EQ(parse_npy(npy(">c8", "(1,)", "abcdefgh"), Element::float32), "dcbahgfe");
  EXPECT_THAT(parsing(npy("<c8", "(1,)", "abcdefgh"), Element::float64), fails_with<BadInput>("float64"));
  EXPECT_EQ(parse_npy(npy("<V1", "(2,)", "ab"), Element::float8_e4m3), "ab");
  const auto with_fields = [](const std::string& fields) {
    std::string bytes = npy(std::string(fields.size() - 2, '#'), "(1,)", "abcd");
    return bytes.replace(bytes.find("'#"), fields.size(), fields);
  };
  EXPECT_EQ(parse_npy(with_fields("[('x', '<i2'), ('y', '<i2')]"), Element::int16), "abcd");
  EXPECT_THAT(parsing(with_fields("[('x', '<i2'), ('y', '<f2')]")), fails_with<BadInput>("several types"));
}

}  // namespace
}  // namespace autotune::test
