// FileLock where `flock` is missing, or excludes nobody. This program's own `flock` and `fstatfs` play such
// file systems.
#include "support/lock_claim.hpp"

#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <future>

#include "helpers/matchers.hpp"
#include "helpers/processes.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"

namespace {

enum class FileSystem : std::uint8_t { real, without_flock, lustre_with_local_flock };
std::atomic<FileSystem> played_file_system = FileSystem::real;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" int flock(int fd, int operation) noexcept {
  if (played_file_system == FileSystem::real) return static_cast<int>(syscall(SYS_flock, fd, operation));
  errno = ENOSYS;
  return played_file_system == FileSystem::without_flock ? -1 : 0;
}

extern "C" int fstatfs(int fd, struct statfs* status) noexcept {
  const auto result = static_cast<int>(syscall(SYS_fstatfs, fd, status));
  if (played_file_system == FileSystem::lustre_with_local_flock) status->f_type = 0x0BD00BD0;
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace autotune::test {
namespace {

class WithoutFlock : public Scratch {
 protected:
  void SetUp() override { played_file_system = FileSystem::without_flock; }
  void TearDown() override { played_file_system = FileSystem::real; }

  [[nodiscard]] fs::path lock_path() const { return folder() / "data/.lock"; }
  [[nodiscard]] fs::path claim_path() const { return folder() / "data/.lock.held"; }

  void expect_no_update_to_be_lost() const {
    const fs::path count = write("data/count", "0");
    {
      std::vector<std::jthread> writers(8);
      for (std::jthread& writer : writers) {
        writer = std::jthread([&] {
          for (int i = 0; i < 10; ++i) {
            const FileLock lock(lock_path());
            replace_file(count, std::to_string(std::stoi(read_file(count)) + 1), Durability::synced);
          }
        });
      }
    }
    EXPECT_EQ(read_file(count), "80");
    EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(folder() / "data"), {}),
                testing::UnorderedElementsAre(count, lock_path()));
  }
};

TEST_F(WithoutFlock, WritersTakeTurnsAndLeaveNothingBehind) { expect_no_update_to_be_lost(); }

TEST_F(WithoutFlock, SoTheyDoOnLustreWhereFlockReachesOneNode) {
  played_file_system = FileSystem::lustre_with_local_flock;
  expect_no_update_to_be_lost();
}

TEST_F(WithoutFlock, AKilledHolderIsReplacedWithoutAWait) {
  fs::create_directory(folder() / "data");
  const pid_t holder = fork();
  if (holder == 0) {
    const FileLock lock(lock_path());
    (void)raise(SIGKILL);
  }
  ASSERT_TRUE(eventually([&] { return !is_running(holder); }));
  ASSERT_EQ(list_files(claim_path(), "").size(), 1);
  {
    const FileLock lock(lock_path(), [] { ADD_FAILURE() << "it waited for a dead holder"; });
  }
  EXPECT_FALSE(fs::exists(claim_path()));
  waitpid(holder, nullptr, 0);
}

TEST_F(WithoutFlock, WaitersThatAllFindADeadHolderStillTakeTurns) {
  fs::create_directory(folder() / "data");
  fs::path dead_holder;
  {
    const FileLock lock(lock_path());
    const std::string name = list_files(claim_path(), "").at(0).filename();
    dead_holder = claim_path() / (name.substr(0, name.find('-')) + "-0-1-0");  // no process has the id 0
  }
  write(dead_holder, "");
  expect_no_update_to_be_lost();
}

TEST_F(WithoutFlock, ASilentHolderOnAnotherMachineIsReplacedAfterItsLease) {
  const fs::path foreign = write(claim_path() / "elsewhere-1-2-3", "");
  int waits = 0;
  const LockClaim claim(claim_path(), [&] { ++waits; }, std::chrono::milliseconds(100));
  EXPECT_EQ(waits, 1);
  EXPECT_FALSE(fs::exists(foreign));
}

TEST_F(WithoutFlock, AHolderThatWasSuspendedCannotUndoItsSuccessorsSave) {
  const fs::path file = write("data/file", "first");
  const FileLock suspended(lock_path());
  const fs::path draft = write("data/.file.abcdef.autotune.tmp", "about to be renamed");
  fs::remove(list_files(claim_path(), "").at(0));  // A waiter does this once the lease has run out.

  const FileLock successor(lock_path());
  EXPECT_FALSE(fs::exists(draft));
  replace_file(file, "second", Durability::cached, &successor);
  EXPECT_THAT([&] { replace_file(file, "late", Durability::cached, &suspended); },
              fails_with<BadInput>("another writer took the lock"));
  EXPECT_EQ(read_file(file), "second");
  EXPECT_THAT(list_files(folder() / "data", ".tmp"), testing::IsEmpty());
}

TEST_F(WithoutFlock, AHolderShowsThatItIsAlive) {
  fs::create_directory(folder() / "data");
  const LockClaim claim(claim_path(), {}, std::chrono::milliseconds(100));
  const fs::path file = list_files(claim_path(), "").at(0);
  const fs::file_time_type first = fs::last_write_time(file);
  EXPECT_TRUE(eventually([&] { return fs::last_write_time(file) != first; }));
}

TEST_F(WithoutFlock, ALockThatCannotBeMadeIsNamed) {
  write(claim_path(), "a file in the folder's place");
  EXPECT_THAT([&] { FileLock{lock_path()}; }, fails_with<BadInput>(".lock.held", "Not a directory"));
}

}  // namespace
}  // namespace autotune::test
