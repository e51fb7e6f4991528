#include "observe/retune.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/architectures.hpp"
#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"

namespace autotune::test {
namespace {

using Verdict = Retuning::Verdict;
using Memory = std::map<std::int64_t, int>;  // how often each element was updated
using Kernel = std::function<void(const Shape&, unsigned block, unsigned thread, Memory&)>;

/// Runs a one-dimensional kernel thread by thread. Its time is least at a block of 256 on many blocks.
class Simulation final : public Replayer {
 public:
  Simulation(Kernel kernel, const Shape& own, std::int64_t elements)
      : kernel_(std::move(kernel)), elements_(elements) {
    expect(own);
  }

  void expect(const Shape& shape) override { right_ = run(shape); }
  Outcome check(const Shape& shape) override {
    return run(shape) == right_ ? Outcome{} : Outcome{Status::wrong, "a byte differs", {}};
  }
  double time_us(const Shape& shape) override { return time(shape); }

  [[nodiscard]] std::uint64_t changed_words() const { return right_.size(); }

  std::function<double(const Shape&)> time = [](const Shape& shape) {
    return 100 + std::abs(256.0 - shape.block.x) + 1000.0 / shape.grid.x;
  };
  std::vector<Shape> launched;

 private:
  Memory run(const Shape& shape) {
    launched.push_back(shape);
    Memory memory;
    // Threads beyond these find nothing to do in any kernel here, or have been out of bounds already.
    const auto blocks = std::min<std::int64_t>(shape.grid.x, 2 * elements_ / shape.block.x + 2);
    for (unsigned block = 0; block < blocks; ++block) {
      for (unsigned thread = 0; thread < shape.block.x; ++thread) kernel_(shape, block, thread, memory);
    }
    if (!memory.empty() && memory.rbegin()->first >= elements_)
      throw FatalLaunch({Status::fault, "an illegal address", {}});
    return memory;
  }

  Kernel kernel_;
  std::int64_t elements_;
  Memory right_;
};

Kernel elementwise(std::int64_t bound) {
  return [bound](const Shape& shape, unsigned block, unsigned thread, Memory& memory) {
    if (const std::int64_t i = std::int64_t{block} * shape.block.x + thread; i < bound) ++memory[i];
  };
}

Kernel failing_if(const std::function<bool(unsigned)>& fails) {
  return [fails](const Shape& shape, unsigned block, unsigned thread, Memory& memory) {
    if (fails(shape.block.x)) throw FatalLaunch({Status::fault, "a trap", {}});
    ++memory[std::int64_t{block} * shape.block.x + thread];
  };
}

class Retune : public Scratch {
 protected:
  static constexpr std::int64_t n = 2048;

  Retuning run(Simulation& simulation, const Shape& own, std::vector<std::int64_t> scalars = {},
               Budget budget = {}) {
    const Intercepted launch{describe_gpu("h100"), {16}, own, std::move(scalars), simulation.changed_words()};
    return retune(launch, simulation, Journal(folder(), "a kernel", false), budget, 0);
  }

  static Shape winner(const Retuning& result) {
    EXPECT_EQ(result.verdict, Verdict::faster) << result.reason;
    return shape_of(result.trials.at(result.best.value()).launch);
  }
};

TEST_F(Retune, AnItemAThreadKeepsItsThreads) {
  const Shape own{{n / 32}, {32}};
  Simulation simulation(elementwise(n), own, n);
  EXPECT_EQ(winner(run(simulation, own, {n})), (Shape{{n / 256}, {256}}));
}

TEST_F(Retune, NoThreadIsAddedUnlessTheKernelIsKnownToCheckItsBounds) {
  const Shape own{{60}, {32}};
  Simulation unchecked(elementwise(INT64_MAX), own, 1920);
  EXPECT_EQ(winner(run(unchecked, own, {1920})).block.x, 192);
  for (const Shape& shape : unchecked.launched) EXPECT_LE(shape.grid.x * shape.block.x, 1920);

  Simulation checked(elementwise(1901), own, 1901);
  EXPECT_EQ(winner(run(checked, own, {1901})), (Shape{{8}, {256}}));
}

TEST_F(Retune, AStrideLoopOnOneBlockGetsAGrid) {
  const Shape own{{1}, {256}};
  Simulation simulation(
      [](const Shape& shape, unsigned block, unsigned thread, Memory& memory) {
        const std::int64_t threads = std::int64_t{shape.grid.x} * shape.block.x;
        for (std::int64_t i = std::int64_t{block} * shape.block.x + thread; i < 300; i += threads)
          ++memory[i];
      },
      own, 300);
  const Retuning result = run(simulation, own, {300});
  EXPECT_EQ(winner(result).grid.x % 132, 0);
  EXPECT_THAT(result.reason, mentions("loops over its grid"));
}

TEST_F(Retune, ARowABlockKeepsItsGrid) {
  const Shape own{{2}, {32}};
  Simulation simulation(
      [](const Shape& shape, unsigned block, unsigned thread, Memory& memory) {
        for (unsigned x = thread; x < 1024; x += shape.block.x) ++memory[block * 1024 + x];
      },
      own, n);
  EXPECT_EQ(winner(run(simulation, own)), (Shape{{2}, {256}}));
}

TEST_F(Retune, ACompiledInBlockIsFoundWithoutRunningOffTheData) {
  for (const unsigned block : {32, 128, 512}) {
    const Shape own{{static_cast<unsigned>(n / block)}, {block}};
    Simulation simulation([&](const Shape&, unsigned index, unsigned thread,
                              Memory& memory) { ++memory[index * block + thread]; },
                          own, n);
    const Retuning result = run(simulation, own, {n});
    EXPECT_EQ(result.verdict, Verdict::tied) << result.reason;
    EXPECT_FALSE(result.best);
  }
}

TEST_F(Retune, OutputThatWasRightBeforehandDoesNotCrownASmallerGrid) {
  const Shape own{{n / 32}, {32}};
  Simulation simulation(elementwise(n / 4), own, n);  // the rest is unchanged, as zeros are when doubled
  simulation.time = [](const Shape& shape) {
    return 10.0 * shape.grid.x * shape.block.x + shape.grid.x * 100.0;
  };
  const Shape best = winner(run(simulation, own, {n}));
  EXPECT_EQ(best.grid.x * best.block.x, n);
}

TEST_F(Retune, ALaunchInWhichFewThreadsHaveWorkKeepsThemAll) {
  for (const unsigned block : {32, 128}) {
    for (const std::int64_t told : {n, std::int64_t{0}}) {
      const Shape own{{static_cast<unsigned>(n / block)}, {block}};
      Simulation simulation(elementwise(3), own, n);  // the first step of a graph search
      simulation.time = [](const Shape& shape) {
        return 10.0 * shape.grid.x * shape.block.x + shape.grid.x * 100.0;
      };
      const Shape best = winner(run(simulation, own, {told}));
      EXPECT_EQ(best.grid.x * best.block.x, n);
      for (const Shape& shape : simulation.launched) EXPECT_GE(shape.block.x, 32);
    }
  }
}

/// A thread for each pixel of an image with 64 rows. It sets its pixels, so a repeated one does not show.
Kernel pixelwise(bool reads_thread_x, unsigned columns_with_work) {
  return [=](const Shape& shape, unsigned block, unsigned thread, Memory& memory) {
    const unsigned x = reads_thread_x ? block * shape.block.x + thread : block;
    for (unsigned y = 0; x < columns_with_work && y < std::min(shape.grid.y * shape.block.y, 64U); ++y)
      memory[x * 64 + y] = 1;
  };
}

double time_by_blocks(const Shape& shape) { return 10.0 * static_cast<double>(shape.grid.volume()); }

TEST_F(Retune, AColumnOfThreadsIsWidened) {
  const Shape own{{32, 2}, {1, 32}};
  Simulation simulation(pixelwise(true, 32), own, n);
  simulation.time = [](const Shape& shape) { return 1000.0 / shape.block.x + time_by_blocks(shape); };
  EXPECT_EQ(winner(run(simulation, own, {32, 64})), (Shape{{1, 2}, {32, 32}}));
}

TEST_F(Retune, AKernelThatIgnoresThreadXStaysOneThreadWide) {
  const Shape own{{32, 2}, {1, 32}};
  Simulation simulation(pixelwise(false, 32), own, n);
  simulation.time = time_by_blocks;
  EXPECT_EQ(winner(run(simulation, own, {32, 64})), (Shape{{32, 1}, {1, 64}}));
}

TEST_F(Retune, BlocksWithNoWorkDoNotHideThatThreadXIsIgnored) {
  for (const Shape& own : {Shape{{32, 2}, {1, 32}}, Shape{{32}, {1}}}) {
    Simulation simulation(pixelwise(false, 1), own, n);
    simulation.time = time_by_blocks;
    const Retuning result = run(simulation, own, {32, 64});
    EXPECT_EQ(result.verdict, Verdict::kept);
    EXPECT_THAT(result.reason, mentions("cannot be checked"));
  }
}

TEST_F(Retune, ALaunchThatDoesNotRepeatGetsNoWinner) {
  const Shape own{{2}, {32}};
  int calls = 0;
  Simulation simulation(
      [&](const Shape&, unsigned, unsigned, Memory& memory) { memory[0] = ++calls > 3 * 64 ? 1 : 2; }, own,
      n);
  const Retuning result = run(simulation, own);
  EXPECT_EQ(result.verdict, Verdict::unverifiable);
  EXPECT_EQ(result.trials.size(), 1);
}

TEST_F(Retune, EqualTimesKeepTheProgramsLaunch) {
  const Shape own{{n / 128}, {128}};
  Simulation simulation(elementwise(n), own, n);
  simulation.time = [](const Shape&) { return 50.0; };
  EXPECT_EQ(run(simulation, own, {n}).verdict, Verdict::kept);
}

TEST_F(Retune, AFatalBlockIsNeverTriedTwice) {
  const Shape own{{n / 32}, {32}};
  Simulation simulation(failing_if([](unsigned block) { return block == 128; }), own, n);
  const Retuning first = run(simulation, own, {n});
  EXPECT_EQ(first.verdict, Verdict::fatal);
  EXPECT_THAT(first.reason, mentions("<<<16, 128>>>", "a trap"));

  const Retuning second = run(simulation, own, {n});
  EXPECT_EQ(winner(second).block.x, 256);
  EXPECT_EQ(std::ranges::count(second.trials, Status::fault, &Trial::status), 1);
  EXPECT_EQ(std::ranges::count(simulation.launched, Dims{128}, &Shape::block), 1);
}

TEST_F(Retune, TwoFatalBlocksRuleOutAllLargerOnes) {
  const Shape own{{n / 32}, {32}};
  Simulation simulation(failing_if([](unsigned block) { return block > 64; }), own, n);
  EXPECT_EQ(run(simulation, own, {n}).verdict, Verdict::fatal);
  EXPECT_EQ(run(simulation, own, {n}).verdict, Verdict::fatal);
  EXPECT_EQ(winner(run(simulation, own, {n})).block.x, 64);
}

TEST_F(Retune, ATrialThatTheProcessDiedInIsNotRepeatedUnlessTheUserEndedIt) {
  const Shape own{{n / 32}, {32}};
  const auto die_in_trial_of = [&](unsigned block) {
    Simulation doomed(failing_if([&](unsigned tried) {
                        if (tried == block) _exit(0);
                        return false;
                      }),
                      own, n);
    const pid_t child = fork();
    if (child == 0) _exit(static_cast<int>(run(doomed, own, {n}).trials.size()));
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  };
  die_in_trial_of(128);
  forgive_unfinished_trial(Journal(folder(), "a kernel", false));
  die_in_trial_of(256);
  for (int runs = 0; runs < 2; ++runs) {
    Simulation simulation(elementwise(n), own, n);
    EXPECT_EQ(winner(run(simulation, own, {n})).block.x, 128);
    EXPECT_EQ(std::ranges::count(simulation.launched, Dims{256}, &Shape::block), 0);
  }
}

TEST_F(Retune, ABudgetCountsTheShapesThatAreTimed) {
  const Shape own{{n / 32}, {32}};
  Simulation simulation(elementwise(n), own, n);
  const auto is_timed = [](const Trial& trial) { return trial.timing.has_value(); };
  EXPECT_EQ(std::ranges::count_if(run(simulation, own, {n}, {3}).trials, is_timed), 3);
}

TEST(Reshaping, SharedMemoryGrowsWithTheBlockAndNeverShrinks) {
  const Intercepted launch{describe_gpu("h100"), {16}, {{64}, {128}, 512}};
  const Reshaping reshaping(launch, Division::by_thread);
  EXPECT_EQ(shape_of(reshaping.launch_at({512, 1, 1, 0})), (Shape{{16}, {512}, 2048}));
  EXPECT_EQ(shape_of(reshaping.launch_at({64, 1, 1, 0})), (Shape{{128}, {64}, 512}));
}

TEST(Reshaping, ABlockOfTwoSidesLeavesTheBatchAxisAlone) {
  const Intercepted launch{describe_gpu("h100"), {16}, {{120, 68, 3}, {16, 16}}, {1920, 1080}};
  const Reshaping reshaping(launch, Division::by_thread);
  EXPECT_TRUE(reshaping.space().contains({128, 2, 1, 0}));
  EXPECT_FALSE(reshaping.space().contains({256, 1, 1, 0})) << "1920 is not known to be checked";
  EXPECT_FALSE(reshaping.space().contains({16, 8, 2, 0}));
  EXPECT_EQ(reshaping.launch_at({32, 32, 1, 0}).grid, (Dims{60, 34, 3}));
}

}  // namespace
}  // namespace autotune::test
