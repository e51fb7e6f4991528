// RapidCheck properties as GoogleTest tests, the same on every run. RC_PARAMS="seed=N" explores other inputs.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>

namespace autotune::test {

inline const bool properties_are_seeded = setenv("RC_PARAMS", "seed=1 max_success=300", 0) == 0;

}  // namespace autotune::test
