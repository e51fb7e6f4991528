#include "engine/engine_fixture.hpp"
#include "helpers/matchers.hpp"
#include "output/html_page.hpp"

namespace autotune::test {
namespace {

using TuningPage = EngineFixture;

TEST_F(TuningPage, ShowsWhatTheEngineFoundAfterItWasStored) {
  favour(128);
  backend.status = [](const Launched& run) { return run.block == 64 ? Status::fault : Status::ok; };
  const KernelProfile entry = tune();
  const GpuModel& gpu = backend.session.gpu.model;
  save_trials(profiles(), {"k", gpu, "580.65", "graph", "warm", reports.back()});

  const TrialsFolder stored = load_trials(profiles(), [](const std::string& text) { FAIL() << text; });
  const std::string text = page::render({{{"k", gpu, entry, stored.measured}}});
  EXPECT_THAT(text,
              mentions("block 128: 5.00 µs", "2.00×", "3 verified, 1 rejected", "as scripted", "8192, 128"));
  EXPECT_THAT(text, testing::Not(mentions("does not hold")));
}

}  // namespace
}  // namespace autotune::test
