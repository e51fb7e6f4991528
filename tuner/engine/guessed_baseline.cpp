#include "engine/guessed_baseline.hpp"

#include <algorithm>

#include "analysis/block_analysis.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

[[noreturn]] void refuse_guess(const Spec& spec, const std::string& evidence, Dims suggested) {
  throw BadInput(
      "the baseline of {} ({}) is a guess, and {}.\nGive the block that the program uses, as in --set "
      "baseline.block_x={}, or in the spec's \"baseline\".",
      spec.name, to_string(spec.baseline), evidence, suggested.x);
}

/// An output with an element for each block is meant to differ between blocks.
bool has_result_for_each_block(const Spec& spec) {
  return std::ranges::any_of(spec.buffers, [](const Buffer& buffer) {
    return buffer.is_compared() && !buffer.check.by_sum && mentions(buffer.count, "grid_x");
  });
}

}  // namespace

void confirm_guessed_baseline(LaunchPlanner& planner, SizeEvaluator& evaluator, FinalistChecker& checker) {
  const KernelConfig& baseline = planner.spec.baseline;
  const analysis::KernelCode* code = planner.code(planner.provider.function(baseline));
  if (const auto block =
          code != nullptr ? analysis::block_from_shared_use(*code, planner.kernel().blocks) : std::nullopt) {
    if (*block == baseline.block) return;
    refuse_guess(planner.spec, fmt::format("the kernel's shared memory is written for {} threads", block->x),
                 *block);
  }
  if (has_result_for_each_block(planner.spec)) return;

  const double baseline_us = evaluator.trials()[evaluator.screen(baseline)].time_us();
  std::string evidence = "no other block can be launched to confirm it";
  for (const unsigned side : {baseline.block.x / 2, baseline.block.x * 2}) {
    KernelConfig other = baseline;
    other.block.x = side;
    if (side == 0 || !planner.spec_formulas.violated(other, evaluator.size()).empty()) continue;
    const std::size_t index = evaluator.screen(other);
    if (const Trial screened = evaluator.trials()[index]; screened.status == Status::ok) {
      const Outcome outcome = checker.check(evaluator, {screened}, baseline_us).front().outcome;
      if (outcome.status == Status::ok) return;
      evaluator.trials()[index].take(outcome);
    }
    const Trial& failed = evaluator.trials()[index];
    if (failed.status != Status::unlaunchable)
      evidence = fmt::format("the output depends on the block ({} is {}: {})", to_string(other.block),
                             to_string(failed.status), failed.reason);
  }
  refuse_guess(planner.spec, evidence, baseline.block);
}

}  // namespace autotune
