#pragma once

#include <string>
#include <vector>

#include "helpers/gpu.hpp"
#include "helpers/matchers.hpp"
#include "helpers/program.hpp"
#include "helpers/scratch.hpp"
#include "support/json.hpp"

namespace autotune::test {

/// Tunes a kernel `k` with the real program, on the real GPU.
class Tuning : public Scratch {
 public:
  void SetUp() override { SKIP_WITHOUT_GPU(); }

  /// Writes the source, and a spec for k(int n, const float* x, float* y) at n = 2^20, one thread an element,
  /// with `changes` merged into it. Returns the arguments that tune it.
  [[nodiscard]] std::vector<std::string> prepare(const std::string& source,
                                                 const std::string& changes = "{}") const;

  Ran run(const std::string& source, const std::string& changes = "{}",
          const std::vector<std::string>& flags = {}) const;  // NOLINT(modernize-use-nodiscard)

  /// The result for the first size. The run must succeed.
  Json tune(const std::string& source, const std::string& changes = "{}",
            const std::vector<std::string>& flags = {}) const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] static Json lookup(const std::string& size);
};

/// k(int n, const float* x, float* y), with `i` as the thread's index.
std::string elementwise(const std::string& body);

/// The first trial with this block_x.
Json trial_of(const Json& result, int block_x);

/// "ok", or "wrong: " and the reason.
std::string verdict_of(const Json& result, int block_x);

Json first_result(const Ran& ran);

}  // namespace autotune::test
