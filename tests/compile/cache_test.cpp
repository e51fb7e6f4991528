#include "compile/cache.hpp"

#include "helpers/scratch.hpp"

namespace autotune::test {
namespace {

using Cubins = Scratch;

TEST_F(Cubins, ComeBackAsTheyWereStored) {
  const std::string bytes("a\n\0\xff", 4);
  CubinCache(folder() / "cache").store("key", bytes);
  EXPECT_EQ(CubinCache(folder() / "cache").find("key"), bytes);
  EXPECT_EQ(CubinCache(folder() / "cache").find("other"), std::nullopt);
}

TEST_F(Cubins, ADamagedFileIsAMissAndHeals) {
  CubinCache cache(folder() / "cache");
  cache.store("key", "some bytes");
  const std::string whole = read_file(folder() / "cache/key");
  for (std::size_t i = 0; i < whole.size(); ++i) {
    write("cache/key", whole.substr(0, i));
    EXPECT_EQ(cache.find("key"), std::nullopt) << "cut at " << i;
    write("cache/key", std::string(whole).replace(i, 1, "?"));
    EXPECT_EQ(cache.find("key"), std::nullopt) << "changed at " << i;
  }
  cache.store("key", "some bytes");
  EXPECT_EQ(cache.find("key"), "some bytes");
}

TEST_F(Cubins, TheLeastRecentlyUsedGoWhenOverTheBound) {
  {
    CubinCache cache(folder() / "cache", 2500);
    auto time = fs::file_time_type::clock::now() - std::chrono::hours(9);
    for (const char* key : {"a", "b", "c", "d"}) {
      cache.store(key, std::string(1000, 'x'));
      fs::last_write_time(folder() / "cache" / key, time += std::chrono::hours(1));
    }
    EXPECT_TRUE(cache.find("a"));
  }
  EXPECT_EQ(list_files(folder() / "cache", ""), (std::vector{folder() / "cache/a", folder() / "cache/d"}));
}

TEST_F(Cubins, NoUsableFolderIsNoError) {
  for (const fs::path& place : {fs::path(), write("file", "") / "cache"}) {
    CubinCache cache(place);
    cache.store("key", "bytes");
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
}

}  // namespace
}  // namespace autotune::test
