// Keeps the harnesses working between runs of scripts/fuzz.
#include <gtest/gtest.h>

#include "fuzz/harnesses.hpp"
#include "helpers/paths.hpp"
#include "support/files.hpp"

namespace autotune::test {
namespace {

struct Named {
  const char* name;
  fuzz::Harness* harness;
};

using Replay = testing::TestWithParam<Named>;

TEST_P(Replay, TheSeedsAreAcceptedAndCuttingThemBreaksNothing) {
  const auto [name, accepts] = GetParam();
  const std::vector<fs::path> seeds = list_files(source_root() / "tests/fuzz/seeds" / name, "");
  ASSERT_FALSE(seeds.empty());
  for (const fs::path& file : seeds) {
    SCOPED_TRACE(file);
    const std::string seed = read_file(file);
    EXPECT_TRUE(accepts(seed));
    for (std::size_t size = 0; size < seed.size(); size += 1 + seed.size() / 64)
      EXPECT_NO_THROW(accepts(seed.substr(0, size))) << "cut at " << size;
  }
}

INSTANTIATE_TEST_SUITE_P(Harnesses, Replay,
                         testing::Values(Named{"capture", fuzz::capture}, Named{"cubin", fuzz::cubin},
                                         Named{"expression", fuzz::expression},
                                         Named{"imports", fuzz::imports}, Named{"journal", fuzz::journal},
                                         Named{"npy", fuzz::npy}, Named{"profile", fuzz::profile},
                                         Named{"ptx", fuzz::ptx}, Named{"size", fuzz::size},
                                         Named{"source", fuzz::source}, Named{"spec", fuzz::spec}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace autotune::test
