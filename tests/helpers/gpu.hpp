#pragma once

#include <gtest/gtest.h>

namespace autotune::test {

bool has_gpu();

/// Whether AUTOTUNE_REQUIRE_GPU is 1, as it should be wherever the GPU tests are meant to run.
bool gpu_is_required();

}  // namespace autotune::test

/// For the start of a test or of SetUp().
#define SKIP_WITHOUT_GPU()                                                                      \
  do {                                                                                          \
    if (::autotune::test::has_gpu()) break;                                                     \
    if (::autotune::test::gpu_is_required()) FAIL() << "no GPU, and AUTOTUNE_REQUIRE_GPU is 1"; \
    GTEST_SKIP() << "needs a GPU";                                                              \
  } while (false)
