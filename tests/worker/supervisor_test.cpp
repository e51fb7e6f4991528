#include "gpu/worker/supervisor.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <thread>

#include "helpers/matchers.hpp"
#include "helpers/paths.hpp"
#include "helpers/processes.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "worker/script.hpp"

namespace autotune::test {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

std::filesystem::path helper() { return test_folder() / "worker_helper"; }

auto outcome(Status status, const char* reason) { return FieldsAre(status, mentions(reason), _, _); }
auto passed() { return outcome(Status::ok, "second on 42"); }

class Supervisor : public Scratch {
 protected:
  void SetUp() override {
    backend->load({.entry = "never used, so the worker's numbers are not the supervisor's"});
    baseline = backend->load({.entry = "first"});
    second = backend->load({.entry = "second"});
    ASSERT_THAT(prepare(Act::pass), outcome(Status::ok, "first on 42"));
  }

  void TearDown() override {
    backend.reset();
    EXPECT_THAT(children_of(getpid()), IsEmpty());
  }

  Outcome prepare(Act act) { return backend->prepare({.seed = 42, .baseline = call_that(act, baseline)}); }

  [[nodiscard]] std::vector<KernelCall> calls(const std::vector<Act>& acts) const {
    std::vector<KernelCall> result(acts.size());
    std::ranges::transform(acts, result.begin(), [&](Act act) { return call_that(act, second); });
    return result;
  }

  std::vector<Outcome> screen(const std::vector<Act>& acts) {
    std::vector<Outcome> outcomes;
    backend->screen(calls(acts), TimingMethod{}, [&](const Outcome& next) { outcomes.push_back(next); });
    return outcomes;
  }

  static void kill_the_worker() {
    const pid_t worker = children_of(getpid()).at(0);
    kill(worker, SIGKILL);
    // This returns once all its threads have ended, and leaves it for the supervisor to reap.
    siginfo_t ended{};
    ASSERT_EQ(waitid(P_PID, worker, &ended, WEXITED | WNOWAIT), 0);
  }

  std::unique_ptr<Backend> backend = supervise(helper(), {}, Seconds(timeout_seconds));
  int baseline = 0;
  int second = 0;
};

TEST_F(Supervisor, OneWorkerAnswersEveryKindOfRequest) {
  const std::vector<pid_t> worker = children_of(getpid());
  const GpuSession session = backend->open();
  EXPECT_EQ(session.gpu.model, (GpuModel{"Scripted", 90, 4}));
  EXPECT_EQ(session.free_bytes, UINT64_MAX);
  EXPECT_THAT(session.warnings, ElementsAre("a warning"));
  EXPECT_THAT(backend->blocks_per_sm({{.block = {256}}, {.block = {512}}}), ElementsAre(8, 4));
  EXPECT_THAT(backend->blocks_per_sm({{.block = {256}}}), ElementsAre(8));
  EXPECT_EQ(backend->suggested_block({}), 768);
  EXPECT_EQ(backend->copy_bandwidth(), 1000.5);
  EXPECT_TRUE(backend->is_contended());
  EXPECT_THAT(backend->check_drift(), outcome(Status::ok, "first on 42"));
  EXPECT_THAT(screen({Act::pass, Act::pass}), ElementsAre(passed(), passed()));
  EXPECT_THAT(backend->sample(calls({Act::pass}), {}, 2),
              ElementsAre(FieldsAre(_, _, ElementsAre(2.5, 2.5), _)));
  EXPECT_EQ(children_of(getpid()), worker);
}

TEST_F(Supervisor, OnlyTheCallThatEndsAWorkerGetsTheBlame) {
  EXPECT_THAT(screen({Act::fault, Act::pass, Act::crash, Act::die_in_mid_message, Act::pass, Act::fault}),
              ElementsAre(outcome(Status::fault, "an illegal address"), passed(),
                          outcome(Status::fault, "signal 9"), outcome(Status::fault, "signal 9"), passed(),
                          outcome(Status::fault, "an illegal address")));
}

TEST_F(Supervisor, AHangTimesOutAndAnnouncedSlownessDoesNot) {
  EXPECT_THAT(screen({Act::hang, Act::slow}), ElementsAre(outcome(Status::timeout, "0.5 s"), passed()));
}

TEST_F(Supervisor, AFaultAmongInterleavedCallsIsTracedToItsCall) {
  EXPECT_THAT(backend->sample(calls({Act::pass, Act::fault, Act::pass}), {}, 1),
              ElementsAre(passed(), outcome(Status::fault, "illegal"), passed()));
}

TEST_F(Supervisor, ABaselineThatFailsIsReportedAndAnotherMayFollow) {
  EXPECT_THAT(prepare(Act::hang), outcome(Status::timeout, "did not finish"));
  EXPECT_THAT(prepare(Act::fault), outcome(Status::fault, "illegal"));
  EXPECT_THAT(prepare(Act::pass), outcome(Status::ok, "first on 42"));
}

TEST_F(Supervisor, AWorkerKilledWhileIdleBlamesNobody) {
  kill_the_worker();
  EXPECT_THAT(screen({Act::pass}), ElementsAre(passed()));
  kill_the_worker();
  EXPECT_THAT(prepare(Act::pass), outcome(Status::ok, "first on 42"));
}

TEST_F(Supervisor, AWorkerKilledWhileARequestIsOnItsWayBlamesNobody) {
  const pid_t worker = children_of(getpid()).at(0);
  kill(worker, SIGSTOP);
  second =
      backend->load({.cubin = std::string(1U << 20U, 'x'), .entry = "second"});  // more than a socket holds
  const auto killer = std::async(std::launch::async, [worker] {
    std::this_thread::sleep_for(Seconds(0.2));
    kill(worker, SIGKILL);
  });
  EXPECT_THAT(screen({Act::pass}), ElementsAre(passed()));
  killer.wait();
}

TEST_F(Supervisor, FiftyLostWorkersLeaveNoProcessOrDescriptor) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  std::vector<Act> acts(51, Act::pass);
  for (int i = 0; i < 50; ++i)
    acts[i] = std::array{Act::fault, Act::crash, Act::die_in_mid_message}.at(i % 3);
  const std::vector<Outcome> outcomes = screen(acts);
  EXPECT_EQ(std::ranges::count(outcomes, Status::fault, &Outcome::status), 50);
  EXPECT_THAT(outcomes.at(50), passed());
  EXPECT_EQ(children_of(getpid()).size(), 1);
  EXPECT_EQ(descriptors(), before);
}

TEST_F(Supervisor, BadInputCrossesAsItselfAndTheBenchStaysUsable) {
  EXPECT_THAT([&] { return screen({Act::bad_input}); }, fails_with<BadInput>("cannot read x.npy"));
  EXPECT_THAT(screen({Act::pass}), ElementsAre(passed()));
}

TEST_F(Supervisor, ASinkThatThrowsLeavesNoAnswersBehind) {
  EXPECT_THROW(
      backend->screen(calls({Act::pass, Act::fault}), {}, [](const Outcome&) { throw Refusal("stop"); }),
      Refusal);
  EXPECT_THAT(screen({Act::pass}), ElementsAre(passed()));
}

TEST(Worker, OneThatCannotStartIsNotAKernelsFault) {
  EXPECT_THAT([] { return supervise(helper(), {absent_device}, Seconds(1))->open(); },
              fails_with<Unavailable>("there is no GPU 1"));
  const auto backend = supervise(helper(), {crashing_device}, Seconds(1));
  EXPECT_THAT([&] { return backend->prepare({.baseline = call_that(Act::pass, backend->load({}))}); },
              fails_with<Unavailable>("exit status 5"));
}

TEST(Worker, EndsWithItsTunerHoweverThatEnds) {
  for (const auto& [signal, end] : {std::pair(SIGINT, "exit status 130"), std::pair(SIGKILL, "signal 9")}) {
    HelperProcess tuner({{helper()}});
    ASSERT_EQ(tuner.channel().receive(), "open");
    const pid_t pid = children_of(getpid()).at(0);
    const pid_t worker = children_of(pid).at(0);
    kill(pid, signal);
    EXPECT_TRUE(eventually([&] { return !is_running(pid) && !is_running(worker); }));
    EXPECT_EQ(tuner.cause_of_death(), end);
  }
}

TEST(Worker, EndsWithATunerThatIsKilledWhileItStarts) {
  for (int round = 0; round < 20; ++round) {
    const HelperProcess tuner({{helper()}});
    const pid_t pid = children_of(getpid()).at(0);
    std::vector<pid_t> workers;
    while (workers.empty() && is_running(pid)) workers = children_of(pid);
    tuner.kill();
    EXPECT_TRUE(eventually([&] { return !is_running(workers.at(0)); }));
  }
}

TEST_F(Supervisor, AWorkerThatProfiledNeverTimesWhicheverTheTimer) {
  for (const Timer timer : {Timer::graph, Timer::cupti}) {
    backend = supervise(helper(), {0, timer}, Seconds(timeout_seconds));
    SetUp();
    EXPECT_EQ(backend->count(call_that(Act::pass, second), {}),
              (Counters{.dram_share = 0.5, .stalls = {{"second on 42", 0.25}}}));
    EXPECT_THAT(backend->sample(calls({Act::pass}), {}, 1).at(0).samples_us, ElementsAre(2.5));
    EXPECT_EQ(backend->open().timer, timer);
  }
}

TEST_F(Supervisor, ANewWorkerNeverTimesWithAnotherTimer) {
  backend = supervise(helper(), {0, Timer::cupti}, Seconds(timeout_seconds));
  SetUp();
  set_environment("WORKER_HAS_NO_CUPTI", "1");
  kill_the_worker();
  EXPECT_THAT([&] { screen({Act::pass}); }, fails_with<Unavailable>("--timer graph"));
}

TEST_F(Supervisor, GoesOnAfterCountersFail) {
  const auto count = [&](Act act, Cache cache) {
    return [=, this] { backend->count(call_that(act, second), {cache}); };
  };
  EXPECT_THAT(count(Act::hang, Cache::warm), fails_with<Refusal>("under the profiler", "did not finish"));
  EXPECT_THAT(count(Act::fault, Cache::warm), fails_with<Refusal>("an illegal address"));
  EXPECT_THAT(count(Act::pass, Cache::cold), fails_with<Unavailable>("not available"));
  EXPECT_THAT(screen({Act::pass}), ElementsAre(passed()));
}

TEST_F(Supervisor, AnyErrorThatEndsTheContextIsThatConfigsFault) {
  EXPECT_THAT(screen({Act::unknown_error, Act::pass}),
              ElementsAre(outcome(Status::fault, "error 9999"), passed()));
}

}  // namespace
}  // namespace autotune::test
