#include "support/process.hpp"

#include "helpers/matchers.hpp"
#include "helpers/processes.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"

namespace autotune::test {
namespace {

using testing::FieldsAre;
using Processes = Scratch;

TEST_F(Processes, GiveTheirStatusAndBothStreams) {
  EXPECT_THAT(run({{"sh", "-c", "cat; echo out; echo err >&2; exit 3"}}), FieldsAre(3, "out\nerr\n"));
  EXPECT_THAT(run({{"sh", "-c", "kill -9 $$"}}), FieldsAre(137, ""));
}

TEST_F(Processes, GetTheirArgumentsFolderAndEnvironmentUntouched) {
  EXPECT_EQ(run({{"echo", "$HOME; *"}}).output, "$HOME; *\n");
  write("here", "found");
  EXPECT_EQ(run({{"cat", "here"}, folder()}).output, "found");
  EXPECT_EQ(run({{"printenv", "HOME", "AUTOTUNE_PROFILES"}, {}, {{"HOME", "a=b"}}}).output,
            "a=b\n" + profiles().string() + '\n');
}

TEST_F(Processes, AMissingProgramIsNamed) {
  EXPECT_THAT([] { return run({{"no-such-program"}}); }, fails_with<Unavailable>("no-such-program"));
}

TEST_F(Processes, AHelperSaysHowItEnded) {
  HelperProcess helper({{"sh", "-c", "exit 7"}});
  EXPECT_THROW(helper.channel().receive(), ChannelClosed);
  EXPECT_EQ(helper.cause_of_death(), "exit status 7");
}

TEST_F(Processes, AHelpersChildrenEndWithIt) {
  {
    const HelperProcess helper({{"sh", "-c", "sleep 30 & echo $! > new; mv new pid; wait"}, folder()});
    ASSERT_TRUE(eventually([&] { return fs::exists(folder() / "pid"); }));
  }
  EXPECT_TRUE(eventually([&] { return !is_running(std::stoi(read_file(folder() / "pid"))); }));
}

}  // namespace
}  // namespace autotune::test
