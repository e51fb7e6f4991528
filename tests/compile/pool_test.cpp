#include <unistd.h>

#include <csignal>

#include "compile/compiling.hpp"
#include "helpers/processes.hpp"

namespace autotune::test {
namespace {

using testing::IsEmpty;

class Pool : public Compiling {
 protected:
  Pool() {
    source("template <int N> __global__ void k(int* y) { *y = N; }");
    spec.kernel = "k<N>";
    spec.rule.params = {"N"};
  }

  std::shared_future<Compiled> submit(CompilePool& to, int n) {
    return unit().compile(to, {.params = {{"N", n}}}, target(), Compiler::nvrtc);
  }
};

TEST_F(Pool, EachRequestGetsItsOwnAnswerFromAtMostSoManyHelpers) {
  {
    CompilePool wide(helper(), {}, 3);
    std::vector<std::shared_future<Compiled>> results(8);
    for (int n = 0; n < 8; ++n) results[n] = submit(wide, n);
    for (int n = 0; n < 8; ++n) EXPECT_EQ(results[n].get().kernel.entry, fmt::format("_Z1kILi{}EEvPi", n));
    EXPECT_LE(children_of(getpid()).size(), 3U);
  }
  EXPECT_THAT(children_of(getpid()), IsEmpty());
}

TEST_F(Pool, ACachedKernelNeedsNoHelperUntilItsSourceChanges) {
  const Compiled first = submit(pool, 1).get();
  CompilePool helperless(folder() / "absent", folder() / "cache");
  EXPECT_EQ(submit(helperless, 1).get().cubin, first.cubin);
  source("template <int N> __global__ void k(int* y) { *y = -N; }");
  EXPECT_THAT([&] { return submit(helperless, 1).get(); }, fails_with<Unavailable>("cannot run", "absent"));
}

TEST_F(Pool, ADamagedCacheCostsOneCompileAndThenServesAgain) {
  const std::string cubin = submit(pool, 1).get().cubin;
  const fs::path file = list_files(folder() / "cache", "").at(0);
  const std::string whole = read_file(file);
  submit(pool, 2).wait();
  std::vector<fs::path> others = list_files(folder() / "cache", "");
  std::erase(others, file);
  CompilePool helperless(folder() / "absent", folder() / "cache");
  for (const std::string& damage : {std::string(), std::string(whole.size(), '\0'),
                                    whole.substr(0, whole.size() / 2), read_file(others.at(0))}) {
    replace_file(file, damage);
    EXPECT_EQ(submit(pool, 1).get().cubin, cubin);
    EXPECT_EQ(submit(helperless, 1).get().cubin, cubin);
  }
}

TEST_F(Pool, ACrashCostsOneCompileAndIsNotCached) {
  set_environment("CRASH_ONCE", write("crash", ""));
  EXPECT_THAT(submit(pool, 1).get().error, mentions("crashed", "signal 9"));
  EXPECT_EQ(submit(pool, 1).get().error, "");
}

TEST_F(Pool, AnEditDuringARunIsNotTakenForTheOldText) {
  const SourceUnit before = unit();
  source("template <int N> __global__ void k(int* y) { *y = -N; }");
  EXPECT_THAT(before.compile(pool, {.params = {{"N", 1}}}, target()).get().error,
              mentions("kernel.cu", "edited"));
}

TEST_F(Pool, NvrtcNeedsNoTemporaryFolder) {
  set_environment("TMPDIR", "/proc");
  EXPECT_EQ(submit(pool, 1).get().error, "");
}

TEST_F(Pool, StoppingInMidCompileLeavesNothingBehind) {
  fs::create_directory(folder() / "tmp");
  set_environment("TMPDIR", folder() / "tmp");
  const fs::path nvcc =
      write("nvcc", "#!/bin/sh\necho $$ > $HOME/new; mv $HOME/new $HOME/pid; exec sleep 30\n");
  fs::permissions(nvcc, fs::perms::owner_all);
  CompileRequest request{toolkit(), {write("host.cu", "#error\n")}, "k", target()};
  request.toolkit.nvcc = nvcc;
  std::shared_future<Compiled> waiting;
  {
    CompilePool busy(helper(), {}, 1);
    busy.submit(request, "running");
    waiting = busy.submit(request, "waiting");
    ASSERT_TRUE(eventually([&] { return fs::exists(folder() / "home/pid"); }));
  }
  EXPECT_THROW(waiting.get(), std::future_error);
  EXPECT_TRUE(eventually([&] { return !is_running(std::stoi(read_file(folder() / "home/pid"))); }));
  EXPECT_TRUE(fs::is_empty(folder() / "tmp"));
}

/// A tuner in the middle of a compile that never ends.
class EndingATuner : public Compiling {
 protected:
  /// Its compile helper, that one's nvcc, and what nvcc started.
  std::vector<pid_t> start() {
    fs::create_directory(temporary);
    const fs::path nvcc = write("nvcc", R"(#!/bin/sh
      mkdir -p a/b; touch a/b/c; ln -s "$HOME" a/link
      sleep 30 & touch "$HOME/started"; wait)");
    fs::permissions(nvcc, fs::perms::owner_all);
    tuner.emplace(Command{{helper(), nvcc, write("host.cu", "#error\n")}, {}, {{"TMPDIR", temporary}}});
    EXPECT_TRUE(eventually([&] { return fs::exists(folder() / "home/started"); }));
    std::vector<pid_t> descendants{children_of(children_of(getpid()).at(0)).at(0)};
    for (int level = 0; level < 2; ++level) descendants.push_back(children_of(descendants.back()).at(0));
    return descendants;
  }

  void expect_end(int signal, const std::vector<pid_t>& descendants) {
    const pid_t pid = children_of(getpid()).at(0);
    kill(pid, signal);
    EXPECT_TRUE(
        eventually([&] { return !is_running(pid) && std::ranges::none_of(descendants, is_running); }));
    EXPECT_TRUE(fs::exists(folder() / "home/started")) << "a link was followed";
  }

  fs::path temporary = folder() / "tmp";
  std::optional<HelperProcess> tuner;
};

TEST_F(EndingATuner, ByCtrlCLeavesNoProcessAndNoFolder) {
  expect_end(SIGINT, start());
  EXPECT_EQ(tuner->cause_of_death(), "exit status 130");
  EXPECT_TRUE(fs::is_empty(temporary));
}

TEST_F(EndingATuner, ByAKillLeavesNoProcessAndNoFileThoughItsSignalsWereBlocked) {
  sigset_t blocked;
  sigset_t usual;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  const std::vector<pid_t> descendants = start();
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  expect_end(SIGKILL, descendants);
  for (const fs::path& left : fs::directory_iterator(temporary)) EXPECT_TRUE(fs::is_empty(left));
}

using FindingTheToolkit = Scratch;

TEST_F(FindingTheToolkit, CudaHomeComesBeforeTheOneThatBuiltAutotune) {
  const fs::path nvcc = write("cuda/bin/nvcc", "#!/bin/sh\necho 'Cuda tools, release 12.9, V12.9.41'\n");
  fs::permissions(nvcc, fs::perms::owner_all);
  write("cuda/include/zlib.h", "");
  const fs::path headers = write("cuda/targets/x86_64-linux/include/cuda_runtime.h", "").parent_path();
  set_environment("CUDACXX", std::nullopt);
  set_environment("CUDA_HOME", folder() / "cuda");
  const Toolkit toolkit = Toolkit::find();
  EXPECT_EQ(toolkit.name(), "CUDA 12.9.41");
  EXPECT_THAT(toolkit.include_dirs, testing::ElementsAre(fs::canonical(headers).string()));
}

}  // namespace
}  // namespace autotune::test
