#include <fmt/format.h>

#include "cli/cli.hpp"
#include "helpers/paths.hpp"
#include "helpers/sanitizers.hpp"

namespace autotune::test {
namespace {

class OutOfMemory : public Cli {
 protected:
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << "a sanitizer reserves terabytes, so it cannot run under a memory limit";
  }

  [[nodiscard]] Ran run_within(int kibibytes, const std::string& line) const {
    const std::string script = fmt::format("ulimit -c 0; ulimit -v {}; exec \"$0\" {}", kibibytes, line);
    return run_command({"sh", "-c", script, program_path()}, {folder()});
  }

  /// Raises the limit from the least under which the program starts, until `line` succeeds.
  void expect_a_message_until_it_fits(const std::string& line) const {
    int limit = 4096;
    while (run_within(limit, "--version").status != 0) ASSERT_LT(limit += 1024, 1 << 20);
    int refusals = 0;
    for (Ran ran; (ran = run_within(limit, line)).status != 0; limit += 2048, ++refusals) {
      ASSERT_EQ(ran.status, 2) << line << " within " << limit << " KiB\n" << ran;
      ASSERT_THAT(ran.err, mentions("out of memory")) << line;
    }
    EXPECT_GT(refusals, 0) << line;
  }
};

TEST_F(OutOfMemory, EveryCommandSaysSoWhereverItRunsOut) {
  std::string cache = R"({"kernel_name": "k", "tune_params_keys": ["a", "b"], "cache": {)";
  for (int i = 0; i < 5000; ++i)
    cache += fmt::format(R"("{0}": {{"a": {1}, "b": {2}, "time": 1.{0}}},)", i, i / 100, i % 100);
  write("cache.json", cache);
  for (const char* line : {"import cache.json", "replay cache.json --json", "show --csv", "export -o t4.json",
                           "report -o page.html", "merge profiles --profiles merged"})
    expect_a_message_until_it_fits(line);
}

}  // namespace
}  // namespace autotune::test
