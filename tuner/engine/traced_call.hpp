#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/tracer.hpp"
#include "engine/launch_planner.hpp"

namespace autotune {

/// One launch of a spec, as the tracer takes it.
struct TracedCall {
  /// Throws BadInput for an argument that its type cannot hold.
  TracedCall(const LaunchPlanner& planner, const analysis::KernelCode& code, const PlannedLaunch& planned);

  /// The end of a sentence about a write past a shared array, or empty.
  [[nodiscard]] std::string shared_overrun() const;

  analysis::Tracer tracer;
  KernelCall call;
  analysis::TracedLaunch launch;
  std::vector<std::int64_t> buffer_bytes;
};

}  // namespace autotune
