// A race is run with the L2 cache either warm or cold, and a program may meet either. A config that wins only
// because its data stays in the cache must not make the program slower.
#pragma once

#include "engine/size_evaluator.hpp"
#include "search/race.hpp"

namespace autotune {

/// Times the winners against the race's baseline with the cache in the other state, and notes the speed-ups
/// in their trials. Returns false if one of them loses. The race's classes then hold only configs that do
/// not, so the winners of another race will pass.
bool winners_hold_with_other_cache(SizeEvaluator& evaluator, const RaceResult& race_result, Race& race);

}  // namespace autotune
