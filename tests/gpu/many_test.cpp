// What can be shown of several GPUs on one.
#include <algorithm>

#include "cluster/multi_gpu.hpp"
#include "cluster/shard_space.hpp"
#include "engine/tune.hpp"
#include "gpu/tuning.hpp"
#include "gpu/worker/supervisor.hpp"
#include "helpers/paths.hpp"
#include "jobs/source_kernel.hpp"
#include "jobs/spec_job.hpp"
#include "profile/trials_file.hpp"
#include "spec/spec_file.hpp"

namespace autotune::test {
namespace {

using testing::SizeIs;

// MODE 3 wins by far, and MODE 4 would if it were right.
constexpr const char* shared_source = R"(
template <int MODE>
__global__ void k(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (MODE < 3) for (long long start = clock64(); clock64() - start < 20000;) {}
  y[i] = MODE == 4 ? 0 : 2 * x[i];
})";
constexpr const char* changes =
    R"({"kernel": "k<MODE>", "params": {"MODE": [0, 1, 2, 3, 4]}, "block": [128, 256]})";
constexpr std::size_t configs = 10;

class Many : public Tuning {
 protected:
  void expect_stored_winner() const {
    const Ran ran = run_autotune({"lookup", "--spec", folder() / "k.tune.json", "--size", "1M", "--json"});
    ASSERT_EQ(ran.status, 0) << ran;
    EXPECT_EQ(Json::parse(ran.out).at("match"), "exact");
    EXPECT_EQ(Json::parse(ran.out).at("params").at("MODE"), 3);
    const std::vector<Trial> trials = load_trials(profiles(), warn_on_stderr).measured.at(0).report.trials;
    EXPECT_THAT(trials, SizeIs(configs));
    EXPECT_EQ(std::ranges::count(trials, Status::wrong, &Trial::status), 2);
  }
};

TEST_F(Many, AllDevicesTuneAndStore) {
  const Json result = tune(shared_source, changes, {"--device", "all"});
  EXPECT_EQ(result.at("best").at("params").at("MODE"), 3);
  EXPECT_TRUE(fs::exists(result.at("profile").get<std::string>()));
  expect_stored_winner();
}

TEST_F(Many, TwoShardsMergeWithNoGpu) {
  const fs::path shards = folder() / "shards";
  const RunIn no_gpu{folder(), {{"CUDA_VISIBLE_DEVICES", ""}}};
  EXPECT_LT(tune(shared_source, changes, {"--shard", "2/2", "-o", shards / "2.json"}).at("trials").size(),
            configs);
  EXPECT_THAT(run_autotune({"merge", shards}, no_gpu).err, mentions("1/2 is missing"));
  tune(shared_source, changes, {"--shard", "1/2", "-o", folder() / "other.json", "--size", "1000000"});
  EXPECT_THAT(run_autotune({"merge", shards, "other.json"}, no_gpu).err, mentions("different jobs", "sizes"));
  tune(shared_source, changes, {"--shard", "1/2", "-o", shards / "1.json"});
  EXPECT_FALSE(fs::exists(profiles()));

  const Ran merged = run_autotune({"merge", shards}, no_gpu);
  ASSERT_EQ(merged.status, 0) << merged;
  expect_stored_winner();
}

// They take no turns here, so their times are noisy, but the winner is far ahead.
TEST_F(Many, TwoWorkersShareAKernelAndOneHoldsTheFinal) {
  const fs::path file = prepare(shared_source, changes).at(1);
  const Spec spec = parse_spec(read_json(file, max_spec_bytes), folder(), file).front();
  Compilers compilers(Installation::of(program_path()), 0);
  std::vector<KernelResults> finals;
  const auto open = [&]() -> TaskRunner {
    const std::shared_ptr<Backend> backend = supervise(program_path(), {}, Seconds(10));
    return [&, backend, session = backend->open()](const Task& task,
                                                   std::span<const KernelResults> partial_results) {
      SourceKernel kernel(spec, compilers);
      Job job = job_from_spec(kernel, session.gpu, compilers.installation);
      job.narrow_space = [&](Space space) { return shard_space(std::move(space), job.spec, task.part); };
      job.partial_results = partial_results;
      Executor executor(*backend, session);
      Progress quiet;
      KernelResults findings = autotune::tune(job, executor, quiet);
      if (partial_results.size() == 2) finals.push_back(findings);
      return findings;
    };
  };
  tune_on_gpus({{"first", {}, open}, {"second", {}, open}}, 1, warn_on_stderr);
  ASSERT_THAT(finals, SizeIs(1));
  EXPECT_THAT(finals[0].reports.at(0).trials, SizeIs(configs));
  EXPECT_EQ(value_of(finals[0].profile.sizes.at(0).winners.at(0).config.params, "MODE"), 3);
}

TEST_F(Many, CsvHasEveryTrial) {
  const Ran ran = run_autotune({"--spec", prepare(shared_source, changes).at(1), "--csv"});
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(std::ranges::count(ran.out, '\n'), configs + 1) << ran;
  expect_stored_winner();
}

}  // namespace
}  // namespace autotune::test
