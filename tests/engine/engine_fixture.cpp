#include "engine/engine_fixture.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/burst_length.hpp"
#include "jobs/spec_validation.hpp"
#include "spec/spec_file.hpp"

namespace autotune::test {

const Compiled& FakeProvider::function(const KernelConfig& config) {
  const auto [found, is_new] = functions_.try_emplace({config.params, config.max_registers, uses_nvcc});
  Compiled& function = found->second;
  if (!is_new) return function;
  function.cubin = std::to_string(compiled.size());
  function.kernel = {.parameter_types = {"int", "float*"},
                     .parameter_bytes = {4, 8},
                     .resources = {.registers = 16},
                     .blocks = {.block_rank = 1, .reads_grid_size = true}};
  script(config, function);
  compiled.push_back(config.params);
  return function;
}

bool FakeProvider::confirm(std::span<const KernelConfig> configs) {
  if (uses_nvcc || std::ranges::none_of(configs, differs_under_nvcc)) return true;
  uses_nvcc = true;
  return false;
}

std::vector<int> FakeBackend::blocks_per_sm(const std::vector<KernelCall>& calls) {
  std::vector<int> blocks(calls.size());
  std::ranges::transform(calls, blocks.begin(), [&](const KernelCall& call) {
    // These are an H100's limits for a kernel with few registers. They owe nothing to the product's
    // calculator.
    const auto warps = static_cast<std::int64_t>(call.block.volume() + 31) / 32;
    const std::int64_t by_shared_memory = (228 << 10) / ((call.shared_bytes + 1024 + 127) / 128 * 128);
    return static_cast<int>(std::min({std::int64_t{32}, 64 / warps, by_shared_memory}));
  });
  return blocks;
}

Launched FakeBackend::run_of(const KernelCall& call) const {
  EXPECT_EQ(call.counts.front(), n_) << "a launch was checked against another size's reference";
  return {n_,
          call.grid,
          static_cast<unsigned>(call.block.volume()),
          provider_.compiled.at(static_cast<std::size_t>(call.kernel)),
          data_,
          call.shared_bytes};
}

Outcome FakeBackend::launch(const Launched& run, int samples, int launches) {
  seconds += launches * time_us(run) / 1e6;
  if (const Status failure = status(run); failure != Status::ok) return {failure, "as scripted", {}};
  return {Status::ok, {}, std::vector(static_cast<std::size_t>(samples), time_us(run))};
}

Outcome FakeBackend::prepare(const Workload& workload) {
  ++workloads;
  n_ = workload.baseline.counts.front();
  data_ = workload.data.kind;
  Outcome outcome = launch(run_of(workload.baseline), 1, 2);
  outcome.written = {written};
  return outcome;
}

void FakeBackend::screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
                         const Sink& sink) {
  for (const KernelCall& call : calls) {
    Launched run = run_of(call);
    run.method = method.value_or(TimingMethod{});
    (method ? screened : probed).push_back(run);
    sink(launch(run, method ? 2 : 0, method && time_us(run) <= very_long_launch_us ? 2 : 1));
  }
}

std::vector<Outcome> FakeBackend::sample(const std::vector<KernelCall>& calls, const TimingMethod& method,
                                         int rounds) {
  std::vector<Outcome> outcomes;
  for (const KernelCall& call : calls) {
    Launched run = run_of(call);
    run.in_race = true;
    run.method = method;
    outcomes.push_back(launch(run, rounds, 1 + rounds));
  }
  return outcomes;
}

Counters FakeBackend::count(const KernelCall& call, const TimingMethod& method) {
  Launched run = run_of(call);
  run.method = method;
  return counters ? counters(run) : Backend::count(call, method);
}

Spec EngineFixture::spec_with(const std::string& patch) const {
  write("k.cu", "");
  Json document = parse_json(R"({
    "source": "k.cu", "kernel": "k", "sizes": ["1M"], "threads": ["n"], "block": [64, 128, 256, 512], "waves": [0],
    "args": [{"name": "n", "type": "int32", "value": "n"}, {"name": "y", "type": "float32", "count": "n"}]
  })",
                             "the rig's spec");
  document.merge_patch(parse_json(patch, "the patch"));
  return parse_spec(document, folder(), "k.tune.json").front();
}

KernelProfile EngineFixture::tune(const std::string& patch, const Journal& journal) {
  struct Recorder final : Progress {
    explicit Recorder(EngineFixture& owner) : fixture(owner) {}
    void profile_changed(const KernelProfile& profile) override { fixture.saved.push_back(profile); }
    void size_finished(const SizeReport& report) override { fixture.reports.push_back(report); }
    void advanced(const TuningStep& step) override {
      fixture.steps.emplace_back(fixture.backend.seconds, step);
    }
    void warn(const std::string& text) override { fixture.warnings.push_back(text); }
    EngineFixture& fixture;
  } recorder(*this);
  Job job = job_with(patch);
  job.journal = &journal;
  Executor executor(backend, backend.session, [this] { return backend.seconds; });
  return autotune::tune(job, executor, recorder).profile;
}

Job EngineFixture::job_with(const std::string& patch) {
  const Spec written = spec_with(patch);
  const Spec spec = with_kernel_limits(written, provider.function(written.baseline).kernel);
  return {.spec = spec,
          .provider = &provider,
          .profile = {{}, spec.rule},
          .sizes = spec.sizes,
          .budget = spec.budget,
          .hints = hints};
}

const Trial& EngineFixture::trial_of(unsigned block) const {
  for (const Trial& trial : reports.back().trials) {
    if (trial.launch.config.block.volume() == block) return trial;
  }
  throw std::out_of_range("no such block was tried");
}

}  // namespace autotune::test
