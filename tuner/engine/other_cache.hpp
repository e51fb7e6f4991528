// A race is run with the L2 cache either warm or cold, and a program may meet either. A config that wins only
// because its data stays in the cache must not make the program slower.
#pragma once

#include "engine/size_evaluator.hpp"
#include "search/race.hpp"

namespace autotune {

/// Whether the trial was timed with the cache in the other state, and was too slow there.
bool loses_with_other_cache(const Trial& trial);

/// Times the winners against the race's baseline with the cache in the other state, and records the speed-ups
/// in their trials. If a winner loses, it takes the configs that are seen to lose out of `race`, and returns
/// false. It also returns false if the baseline fails. The caller must then race again.
bool winners_hold_with_other_cache(SizeEvaluator& evaluator, const RaceResult& race_result, Race& race);

}  // namespace autotune
