#include "support/files.hpp"

#include <sys/stat.h>

#include <atomic>
#include <future>

#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"
#include "support/folders.hpp"
#include "support/process.hpp"

namespace autotune::test {
namespace {

using Files = Scratch;

TEST_F(Files, AnyLengthComesBack) {
  for (const std::size_t size : {0, 1, 16383, 16384, 16385, 1 << 20}) {
    const std::string text(size, 'x');
    EXPECT_TRUE(read_file(write("file", text), size) == text) << size;
  }
}

TEST_F(Files, FailuresNameThePath) {
  const fs::path file = write("file", "12345");
  EXPECT_THAT([&] { return read_file(file, 4); }, fails_with<BadInput>(file.string(), "limit"));
  EXPECT_THAT([&] { return read_file(folder()); }, fails_with<BadInput>(folder().string(), "not a file"));
  EXPECT_THAT([] { return read_file("/dev/zero"); }, fails_with<BadInput>("/dev/zero", "not a file"));
  EXPECT_THAT([&] { replace_file(file / "below", ""); }, fails_with<BadInput>("cannot write", "file/below"));
}

TEST_F(Files, APipeIsReadButNotWithoutEnd) {
  const fs::path pipe = folder() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const auto feed = [&](const char* script) {
    return std::async(std::launch::async, [=] { return run({{"sh", "-c", script, pipe}}); });
  };
  auto writer = feed("echo hello > \"$0\"");
  EXPECT_EQ(read_file(pipe), "hello\n");
  writer.wait();
  writer = feed("head -c 50000000 /dev/zero > \"$0\"");
  EXPECT_THAT([&] { return read_file(pipe, 100000); }, fails_with<BadInput>("more than 100000 bytes"));
  EXPECT_NE(writer.get().status, 0) << "the reader should have hung up";
}

TEST_F(Files, ReplacingKeepsPermissionsAndLeavesNothingElse) {
  const fs::path file = write("only/file", "old");
  fs::permissions(file, fs::perms::owner_all);
  replace_file(file, "new", Durability::synced);
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
  fs::create_directory(folder() / "only/folder");
  EXPECT_THROW(replace_file(folder() / "only/folder", "text"), BadInput);
  EXPECT_EQ(list_files(folder() / "only", ""), std::vector{file});
}

TEST_F(Files, AReaderNeverSeesHalfAFile) {
  constexpr std::size_t size = 100000;
  const fs::path file = write("file", std::string(size, 'a'));
  const auto writer = std::async(std::launch::async, [&] {
    for (int i = 0; i < 100; ++i) replace_file(file, std::string(size, static_cast<char>('a' + i % 2)));
  });
  while (writer.wait_for(Seconds(0)) != std::future_status::ready) {
    const std::string text = read_file(file);
    ASSERT_TRUE(text == std::string(size, text.at(0)));
  }
}

TEST_F(Files, ALockMakesTheSecondComerWait) {
  std::promise<void> is_waiting;
  std::atomic<bool> released = false;
  std::future<bool> second;
  {
    const FileLock first(folder() / "lock", [] { ADD_FAILURE() << "nobody held it"; });
    second = std::async(std::launch::async, [&] {
      const FileLock lock(folder() / "lock", [&] { is_waiting.set_value(); });
      return released.load();
    });
    EXPECT_EQ(is_waiting.get_future().wait_for(Seconds(20)), std::future_status::ready);
    released = true;
  }
  EXPECT_TRUE(second.get());
}

using Folders = Scratch;

TEST_F(Folders, ProfilesGoToTheFlagThenTheVariableThenTheDataHome) {
  EXPECT_EQ(profile_folder("/given"), "/given");
  EXPECT_EQ(profile_folder({}), profiles());
  set_environment("AUTOTUNE_PROFILES", "");
  set_environment("XDG_DATA_HOME", "/data");
  EXPECT_EQ(profile_folder({}), "/data/autotune/profiles");
  set_environment("XDG_DATA_HOME", "relative");
  EXPECT_EQ(profile_folder({}), folder() / "home/.local/share/autotune/profiles");
  set_environment("HOME", std::nullopt);
  EXPECT_EQ(profile_folder({}), "");
}

TEST_F(Folders, AnInstallationIsFoundThroughALink) {
  fs::create_symlink(write("prefix/bin/autotune", ""), folder() / "link");
  EXPECT_EQ(Installation::of(folder() / "link").prefix, fs::canonical(folder() / "prefix"));
}

}  // namespace
}  // namespace autotune::test
