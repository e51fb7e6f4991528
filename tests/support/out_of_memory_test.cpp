#include "support/out_of_memory.hpp"

#include <sys/resource.h>

#include <sstream>
#include <thread>

#include "helpers/sanitizers.hpp"
#include "helpers/scratch.hpp"
#include "support/process.hpp"

namespace autotune::test {
namespace {

class OutOfMemoryDeathTest : public Scratch {
 protected:
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << "a sanitizer has its own allocator, and reserves terabytes";
  }

  /// Its thread has no handler for an exception.
  static void allocate_too_much_in_a_thread() {
    std::thread([] { operator delete(operator new(std::size_t{1} << 60U)); }).join();
  }

  static void start_a_thread_with_no_room() noexcept {
    const rlimit nothing_more{0, 0};
    setrlimit(RLIMIT_AS, &nothing_more);
    for (int i = 0; i < 100; ++i) std::thread(pause).detach();  // the first few may reuse old stacks
  }
};

TEST_F(OutOfMemoryDeathTest, AnyThreadEndsTheProcessWithAMessageAndNoLitter) {
  EXPECT_EXIT((exit_when_memory_runs_out(), allocate_too_much_in_a_thread()), testing::ExitedWithCode(2),
              "out of memory");
  EXPECT_FALSE(fs::exists(folder())) << "the forked process took this for a temporary folder of its own";
}

TEST_F(OutOfMemoryDeathTest, SoDoesAThreadThatCannotStart) {
  EXPECT_EXIT((exit_when_memory_runs_out(), start_a_thread_with_no_room()), testing::ExitedWithCode(2),
              "out of memory");
}

TEST_F(OutOfMemoryDeathTest, AnyOtherAbortStaysOne) {
  EXPECT_EXIT((exit_when_memory_runs_out(), std::terminate()), testing::KilledBySignal(SIGABRT), "terminate");
}

TEST(HelperMemory, ItsLackIsTheParentsFailureAndNotTheRequests) {
  HelperProcess helper({{"sh", "-c", "exit " + std::to_string(helper_out_of_memory_status)}});
  EXPECT_THROW(helper.channel().receive(), ChannelClosed);
  EXPECT_THROW(helper.cause_of_death(), std::bad_alloc);
}

TEST(HostMemory, CountsTheCachesThatTheSystemWouldGiveUp) {
  std::istringstream meminfo("MemTotal: 900 kB\nMemFree: 10 kB\nMemAvailable:   700 kB\nBuffers: 5 kB\n");
  EXPECT_EQ(available_host_bytes(meminfo), 700 * 1024);
}

}  // namespace
}  // namespace autotune::test
