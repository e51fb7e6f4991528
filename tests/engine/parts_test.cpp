// One kernel on several scripted cards: as shards that are merged, and as a fleet.
#include <algorithm>
#include <mutex>
#include <set>

#include "cluster/multi_gpu.hpp"
#include "cluster/shard_results.hpp"
#include "cluster/shard_space.hpp"
#include "engine/engine_fixture.hpp"
#include "helpers/matchers.hpp"
#include "profile/profile_json.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

constexpr const char* with_params = R"({"kernel": "k<ITEMS>", "params": {"ITEMS": [1, 2, 3, 4, 5, 6, 7]}})";
constexpr const char* with_macros =
    R"({"sizes": ["1M", "2M"], "macros": {"TILE": [1, 2, 3, 4, 5, 6, 7]}, "block": [128, 256]})";

TEST(Split, GivesEveryPartOfEveryKernelToOneShard) {
  for (std::size_t kernels = 1; kernels < 9; ++kernels) {
    for (std::size_t shards = 1; shards < 20; ++shards) {
      std::map<std::size_t, std::vector<Part>> parts;
      for (std::size_t shard = 0; shard < shards; ++shard) {
        EXPECT_FALSE(tasks_of({shard, shards}, kernels).empty());
        for (const Task& task : tasks_of({shard, shards}, kernels)) parts[task.kernel].push_back(task.part);
      }
      ASSERT_THAT(parts, SizeIs(kernels));
      for (const auto& [kernel, own] : parts) {
        EXPECT_TRUE(kernels < shards || own.size() == 1);
        for (std::size_t i = 0; i < own.size(); ++i) EXPECT_EQ(own[i], (Part{i, own.size()}));
      }
    }
  }
}

TEST(Split, DealsEachNumberOnceAndEvenly) {
  std::vector<int> sizes(7);
  for (std::uint64_t number = 0; number < 700; ++number) {
    int holders = 0;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      const int held = Part{index, sizes.size()}.holds(number) ? 1 : 0;
      holders += held;
      sizes[index] += held;
    }
    EXPECT_EQ(holders, 1) << number;
  }
  EXPECT_THAT(sizes, testing::Each(100));
}

class Parts : public EngineFixture {
 protected:
  /// Tunes on a new card. Its times are the script's, times `slowness`.
  KernelResults tune_on(double slowness, const Spec& spec, const Part& part = {},
                        std::span<const KernelResults> partial_results = {}) {
    FakeProvider own_provider;
    FakeBackend card(own_provider);
    card.time_us = [&](const Launched& run) { return slowness * backend.time_us(run); };
    card.status = [&](const Launched& run) { return is_flaky(part, run) ? Status::wrong : Status::ok; };
    Executor executor(card, card.session);
    Progress quiet;
    const Job job{.spec = spec,
                  .provider = &own_provider,
                  .profile = {{}, spec.rule},
                  .sizes = spec.sizes,
                  .hints = hints,
                  .narrow_space = [&](Space space) { return shard_space(std::move(space), spec, part); },
                  .partial_results = partial_results};
    return autotune::tune(job, executor, quiet);
  }

  /// By way of their files. Shard `fast` has a card that is three times as fast as the others.
  KernelResults merge_shards(const Spec& spec, std::size_t count, std::size_t fast = 0) {
    const GpuModel& gpu = backend.session.gpu.model;
    const Json job{{"command", "tune"}, {"gpu", json_of(gpu)}, {"kernels", {"k"}}};
    std::vector<Shard> shards;
    for (std::size_t index = 0; index < count; ++index) {
      const KernelResults results = tune_on(index == fast ? 1 : 3, spec, {index, count});
      const fs::path file = folder() / "shard.json";
      write_shard({{index, count}, job, {{"k", shard_result("k", gpu, results)}}, file});
      shards.push_back(read_shard(read_json(file, 1U << 24U), file));
    }
    validate_and_sort_shards(shards);
    return join_shards(shards).kernels.at("k");
  }

  static std::vector<std::string> winners(const KernelResults& results, std::size_t size = 0) {
    std::vector<std::string> configs;
    for (const Winner& winner : results.profile.sizes.at(size).winners)
      configs.push_back(to_string(winner.config) + (winner.valid_at_other_sizes ? "" : " only"));
    return configs;
  }

  static std::multiset<std::string> tried(const KernelResults& results) {
    std::multiset<std::string> configs;
    for (const Trial& trial : results.reports.at(0).trials) configs.insert(to_string(trial.launch.config));
    return configs;
  }

  /// Block 128 is the best block, and the best ITEMS is 5.
  void favour_items() {
    backend.time_us = [](const Launched& run) {
      return (run.block == 128 ? 80.0 : 100.0) + 5 * static_cast<double>(std::abs(run.param("ITEMS") - 5));
    };
  }

  std::function<bool(const Part&, const Launched&)> is_flaky = [](auto&&...) { return false; };
};

TEST_F(Parts, ShardsFindWhatOneRunDoesWhicheverCardIsFastest) {
  favour_items();
  const Spec spec = spec_with(with_params);
  const KernelResults whole = tune_on(1, spec);
  ASSERT_THAT(winners(whole), ElementsAre("block 128, ITEMS=5", "block 128, ITEMS=1"));
  for (std::size_t fast = 0; fast < 3; ++fast) {
    const KernelResults merged = merge_shards(spec, 3, fast);
    EXPECT_EQ(winners(merged), winners(whole));
    EXPECT_EQ(tried(merged), tried(whole));
    const SizeResult& result = merged.profile.sizes[0];
    EXPECT_DOUBLE_EQ(result.baseline.time_us / result.winners[0].timing.time_us, 1.5)
        << "not one card's times";
    EXPECT_DOUBLE_EQ(result.baseline.time_us / result.winners[1].timing.time_us, 1.2);
  }
}

TEST_F(Parts, ShareOnlyTheBaselinesFunctionWhateverTheHints) {
  favour_items();
  const Spec spec = spec_with(with_params);
  hints = {{.block = {128}, .params = {{"ITEMS", 5}}}};
  std::multiset<std::int64_t> compiled;
  for (std::size_t index = 0; index < 3; ++index) {
    std::set<std::int64_t> own;
    for (const KernelResults part = tune_on(1, spec, {index, 3}); const Trial& trial : part.reports[0].trials)
      own.insert(trial.launch.config.params[0].value);
    compiled.insert(own.begin(), own.end());
  }
  EXPECT_THAT(compiled, ElementsAre(1, 1, 1, 2, 3, 4, 5, 6, 7));
}

TEST_F(Parts, OfOneFunctionSplitItsBlocksAndMayBeEmpty) {
  favour(128);
  const Spec spec = spec_with("{}");
  EXPECT_LE(tried(tune_on(1, spec, {0, 4})).size(), 2);
  for (const std::size_t count : {2, 9})
    EXPECT_THAT(winners(merge_shards(spec, count)), ElementsAre("block 128"));
}

TEST_F(Parts, ShardsAndFinalsAgreeOnTheBuildThatIsFastestAcrossSizes) {
  backend.time_us = [](const Launched& run) {
    const double scale = run.block == 128 ? 0.9 : 1;
    if (run.param("TILE") == 2) return scale * (run.n == n ? 40 : 100);
    return scale * (run.param("TILE") == 6 ? 50 : 100);
  };
  const Spec spec = spec_with(with_macros);
  const std::vector<KernelResults> partial_results{tune_on(1, spec, {0, 2}), tune_on(3, spec, {1, 2})};
  for (const KernelResults& merged :
       {merge_shards(spec, 2), merge_shards(spec, 7), tune_on(1, spec, {}, partial_results)}) {
    EXPECT_EQ(to_string(merged.profile.tuned_build.value().config), "block 256, TILE=6");
    for (const std::size_t size : {0, 1}) {
      EXPECT_THAT(winners(merged, size), testing::IsSupersetOf({"block 128, TILE=6", "block 128, TILE=1"}));
    }
  }
}

TEST_F(Parts, AConfigThatFailedOnOneCardDoesNotWinOnAnother) {
  backend.time_us = [](const Launched& run) {
    return run.block == 128 && run.param("ITEMS") == 1 ? 5.0 : 10.0;
  };
  is_flaky = [](const Part& part, const Launched& run) {
    return part.index == 1 && run.n == n && run.block == 128;
  };
  const Spec spec =
      spec_with(R"({"kernel": "k<ITEMS>", "params": {"ITEMS": [1, 2]}, "sizes": ["1M", "2M"]})");
  const std::vector<KernelResults> partial_results{tune_on(1, spec, {0, 2}), tune_on(1, spec, {1, 2})};
  for (const KernelResults& joined : {merge_shards(spec, 2), tune_on(1, spec, {}, partial_results)}) {
    EXPECT_THAT(winners(joined, 0), IsEmpty());
    EXPECT_THAT(winners(joined, 1), IsEmpty());
    EXPECT_EQ(joined.reports[0].best, joined.reports[0].baseline);
    EXPECT_NE(failure_in(joined.reports[0], {.block = {128}, .params = {{"ITEMS", 1}}}), nullptr);
  }
}

class SeveralGpus : public Parts {
 protected:
  struct Whole {
    std::string model;
    std::size_t kernel = 0;
    double slowness = 0;
    std::size_t partial_results = 0;
    KernelResults results;
  };

  void SetUp() override {
    favour_items();
    spec = spec_with(with_params);
  }

  GpuSlot card(const std::string& model, double slowness) {
    TaskRunner tuner = [=, this](
                           const Task& task,
                           std::span<const KernelResults> partial_results) -> std::optional<KernelResults> {
      if (task == refused) return std::nullopt;
      KernelResults results = tune_on(slowness, spec, task.part, partial_results);
      const std::scoped_lock lock(mutex);
      if (task.part.is_whole())
        wholes.push_back({model, task.kernel, slowness, partial_results.size(), results});
      return results;
    };
    return {"a card", {model, 90, 132}, [tuner] { return tuner; }};
  }

  static GpuSlot busy_card(const std::string& model) {
    return {"device 7", {model, 90, 132}, []() -> TaskRunner { throw Unavailable("it is busy"); }};
  }

  void run(const std::vector<GpuSlot>& cards, std::size_t kernels) {
    tune_on_gpus(cards, kernels, [&](const std::string& text) {
      const std::scoped_lock lock(mutex);
      warnings.push_back(text);
    });
  }

  Spec spec;
  std::optional<Task> refused;
  std::mutex mutex;
  std::vector<Whole> wholes;
};

TEST_F(SeveralGpus, RacesTheFinalistsOfAllPartsOnOneCard) {
  run({card("A", 1), card("A", 3), card("A", 9)}, 1);
  ASSERT_THAT(wholes, SizeIs(1));
  const Whole& whole = wholes.front();
  EXPECT_EQ(whole.partial_results, 3);
  EXPECT_THAT(winners(whole.results), ElementsAre("block 128, ITEMS=5", "block 128, ITEMS=1"));
  EXPECT_EQ(tried(whole.results), tried(tune_on(1, spec)));
  const SizeReport& report = whole.results.reports[0];
  for (const std::size_t i : report.finalists) {
    const KernelConfig& config = report.trials[i].launch.config;
    EXPECT_EQ(report.trials[i].time_us(),
              whole.slowness * backend.time_us({.block = config.block.x, .params = config.params}));
  }
}

TEST_F(SeveralGpus, TunesEveryKernelOnceForEachModel) {
  run({card("A", 1), card("B", 2), card("A", 1), card("A", 1)}, 2);
  std::vector<std::string> done;
  done.reserve(wholes.size());
  for (const Whole& whole : wholes)
    done.push_back(fmt::format("{}{} of {}", whole.model, whole.kernel, whole.partial_results));
  EXPECT_THAT(done, UnorderedElementsAre("A0 of 2", "A1 of 0", "B0 of 0", "B1 of 0"));
}

TEST_F(SeveralGpus, GoesOnWithoutACardThatCannotBeOpened) {
  run({busy_card("A"), card("A", 1)}, 1);
  EXPECT_THAT(warnings, ElementsAre(mentions("device 7", "busy")));
  EXPECT_THAT(winners(wholes.at(0).results), testing::Contains("block 128, ITEMS=5"));
}

TEST_F(SeveralGpus, FinishesTheOtherModelsBeforeItFailsForOne) {
  EXPECT_THAT([&] { run({busy_card("A"), card("B", 1)}, 3); }, fails_with<Unavailable>("device 7", "busy"));
  EXPECT_THAT(wholes, SizeIs(3));
}

TEST_F(SeveralGpus, HoldsNoFinalIfAPartFailed) {
  refused = Task{0, {1, 2}};
  run({card("A", 1), card("A", 1), card("A", 1)}, 2);
  ASSERT_THAT(wholes, SizeIs(1));
  EXPECT_EQ(wholes[0].kernel, 1);
}

}  // namespace
}  // namespace autotune::test
