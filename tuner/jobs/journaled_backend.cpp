#include "jobs/journaled_backend.hpp"

#include <algorithm>

#include "gpu/cuda.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::string key_of(const KernelCall& call) {
  return fmt::format("block {} on a grid of {}", to_string(call.block), to_string(call.grid));
}

const Outcome& never_came_back() {
  static const Outcome outcome{
      Status::fault, "an earlier run of this program ended while it was on trial", {}};
  return outcome;
}

}  // namespace

Outcome JournaledBackend::attempt(const std::string& key, const std::function<Outcome()>& step) {
  const auto earlier = journal_.find(key);
  if (earlier && earlier->status != Status::ok && key != baseline_key_) return *earlier;
  journal_.record(key, never_came_back());
  try {
    Outcome outcome = step();
    journal_.record(key, {});
    return outcome;
  } catch (const device::KernelFault& fault) {
    throw Refusal(
        "{} ended this process's CUDA context: {}; run the program again, and that will not be tried", key,
        fault.what());
  } catch (const Error&) {
    journal_.record(key, {});
    throw;
  }
}

// The baseline is the program's own launch. Its data may be fixed without a rebuild, so it is always tried.
Outcome JournaledBackend::prepare(const Workload& workload) try {
  baseline_key_ = key_of(workload.baseline);
  return backend_.prepare(workload);
} catch (const device::KernelFault& fault) {
  return {Status::fault, fmt::format("{}, which ended this process's CUDA context", fault.what()), {}};
}

Outcome JournaledBackend::check_drift() {
  return attempt("running the baseline on its own output", [&] { return backend_.check_drift(); });
}

void JournaledBackend::screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
                              const Sink& sink) {
  for (const KernelCall& call : calls) {
    sink(attempt(key_of(call), [&] {
      Outcome result;
      backend_.screen({call}, method, [&](const Outcome& outcome) { result = outcome; });
      return result;
    }));
  }
}

// A crash among interleaved calls does not show which was at fault. After one, each call is sampled alone.
std::vector<Outcome> JournaledBackend::sample(const std::vector<KernelCall>& calls,
                                              const TimingMethod& method, int rounds) {
  std::vector<Outcome> outcomes;
  attempt("a race of the finalists", [&] {
    outcomes = backend_.sample(calls, method, rounds);
    return Outcome{};
  });
  for (std::size_t i = outcomes.size(); i < calls.size(); ++i) {
    outcomes.push_back(
        attempt(key_of(calls[i]), [&] { return backend_.sample({calls[i]}, method, rounds).front(); }));
  }
  return outcomes;
}

}  // namespace autotune
