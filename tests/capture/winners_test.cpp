#include "capture/run/winners.hpp"

#include "capture/run/applied.hpp"
#include "capture/run/cuda_calls.hpp"
#include "core/architectures.hpp"
#include "core/block_freedom.hpp"
#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"
#include "output/observed_text.hpp"

namespace autotune::test {
namespace {

class Winners : public Scratch {
 protected:
  static constexpr Shape measured{{1000, 40}, {32, 4}};
  const AppliedWinner wider{measured, {128, 2}, {}, {}, 100, 50};
  KernelWinners kernel{"_Z1kv", describe_gpu("h100").model, "0123456789abcdef", "app", {wider}};
};

TEST_F(Winners, ServeOnlyNearTheirSizeAndKeepEveryThread) {
  EXPECT_EQ(replacement_for(kernel, measured).value().shape, (Shape{{250, 80}, {128, 2}}));
  EXPECT_FALSE(replacement_for(kernel, {{1001, 40}, {32, 4}})) << "no grid has these threads";
  EXPECT_FALSE(replacement_for(kernel, {{4000, 10}, {32, 4}}));
  EXPECT_FALSE(replacement_for(kernel, {{1000, 40}, {64, 4}}));
  EXPECT_FALSE(replacement_for(kernel, {{1000, 40}, {32, 4}, 16}));
  EXPECT_FALSE(replacement_for(kernel, {{0, 40}, {32, 4}}));
  for (unsigned x = 400; x < 2100; x += 7) {
    const Shape launch{{x, 41}, {32, 4}};
    if (const auto other = replacement_for(kernel, launch)) {
      EXPECT_EQ(threads_of(other->shape.grid, other->shape.block), threads_of(launch.grid, launch.block));
    }
  }
  kernel.winners[0].measured.grid.y = 40000;
  EXPECT_FALSE(replacement_for(kernel, kernel.winners[0].measured)) << "CUDA allows no 80,000 blocks along y";
}

TEST_F(Winners, AKernelTooShortToRepayIsLeftAlone) {
  EXPECT_TRUE(repays_replacing(wider));
  EXPECT_FALSE(repays_replacing({.baseline_us = 2.5, .time_us = 2}));
  EXPECT_FALSE(repays_replacing({.baseline_us = 1000, .time_us = 990}));
}

TEST_F(Winners, AreKeptApartByCodeAndEndWhenDroppedOrTunedAway) {
  KernelWinners rebuilt = kernel;
  rebuilt.code_hash = "fedcba9876543210";
  kernel.winners.clear();
  save_winner(profiles(), kernel, measured, wider, {});
  save_winner(profiles(), rebuilt, measured, wider, {});
  EXPECT_EQ(stored_winners(profiles(), warn_on_stderr).size(), 2);
  drop_winners(profiles(), rebuilt.file_name());
  EXPECT_FALSE(with_stored_winners(profiles(), rebuilt).has_winner());
  EXPECT_TRUE(with_stored_winners(profiles(), kernel).has_winner());
  save_winner(profiles(), kernel, measured, std::nullopt, {});
  EXPECT_FALSE(with_stored_winners(profiles(), kernel).has_winner());
}

TEST_F(Winners, DamagedCodeIsNeverLoaded) {
  AppliedWinner bounded = wider;
  bounded.bounds = {256, 1};
  save_winner(profiles(), kernel, measured, bounded, "code");
  const AppliedWinner stored = stored_winners(profiles(), warn_on_stderr).at(0).winners.at(0);
  EXPECT_EQ(read_winner_code(profiles(), stored), "code");
  write(profiles() / "winners" / (stored.cubin_hash + ".cubin"), "cod");
  EXPECT_THAT([&] { read_winner_code(profiles(), stored); }, fails_with<BadInput>("has changed"));
}

TEST(Applied, AKernelIsComparedByItsMeanAndIsSlowerOnlyIfItWasReplaced) {
  const auto run_of = [](std::int64_t launches, double total_us, std::int64_t applied) {
    return Observation{
        .kernels = {{.symbol = "k",
                     .name = "k",
                     .launches = launches,
                     .total_us = total_us,
                     .shapes = {{applied > 0 ? Shape{{4}, {64}} : Shape{{8}, {32}}, launches, total_us}},
                     .applied_launches = applied}}};
  };
  const Observation faster = run_of(20, 100, 20);
  EXPECT_THAT(format_applied(compare_applied(run_of(10, 100, 0), faster)), mentions("2.00x", "in all"));
  EXPECT_THAT(format_applied(compare_applied({}, faster)), mentions("once without --apply"));
  const Observation slower = run_of(10, 110, 10);
  const Observation untouched = run_of(10, 110, 0);
  EXPECT_TRUE(compare_applied(run_of(10, 100, 0), slower).at(0).is_slower());
  EXPECT_FALSE(compare_applied(run_of(10, 100, 0), untouched).at(0).is_slower());
  Observation with_larger_input = faster;
  with_larger_input.kernels[0].shapes.push_back({{{800}, {32}}, 1, 5000});
  with_larger_input.kernels[0].total_us += 5000;
  EXPECT_EQ(compare_applied(run_of(10, 100, 0), with_larger_input).at(0).before_us, 5200);
}

TEST(Overwriting, ALaunchThroughExLeavesTheProgramsConfigAlone) {
  const CUlaunchConfig own{8, 1, 1, 32, 1, 1, 64, nullptr, nullptr, 0};
  cuLaunchKernelEx_params parameters{&own, nullptr, nullptr, nullptr};
  CUlaunchConfig storage{};
  inject::overwrite_launch(inject::Role::launch_ex, &parameters, nullptr, {{2}, {128}}, storage);
  EXPECT_EQ(own.blockDimX, 32);
  EXPECT_EQ(std::tuple(parameters.config->gridDimX, parameters.config->blockDimX,
                       parameters.config->sharedMemBytes),
            std::tuple(2U, 128U, 64U));
}

}  // namespace
}  // namespace autotune::test
