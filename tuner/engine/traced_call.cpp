#include "engine/traced_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "analysis/block_analysis.hpp"
#include "analysis/block_ties.hpp"

namespace autotune {

TracedCall::TracedCall(const LaunchPlanner& planner, const analysis::KernelCode& code,
                       const PlannedLaunch& planned)
    : tracer(code), call(planner.spec_formulas.call(planned)), launch{call.grid, call.block, {}, {}} {
  for (const PackedArgument& parameter : call.parameters) {
    std::string& bytes = launch.arguments.emplace_back(parameter.bytes);
    for (const PackedArgument::Reference& reference : parameter.references) {
      const std::uint64_t address = analysis::buffer_address(reference.buffer) + reference.offset;
      std::memcpy(&bytes.at(reference.at), &address, sizeof address);
    }
  }
  for (std::size_t i = 0; i < call.counts.size(); ++i) {
    constexpr std::int64_t most_elements = INT64_MAX / sizeof(double);
    buffer_bytes.push_back(std::min(call.counts[i], most_elements) *
                           static_cast<std::int64_t>(info(planner.spec.buffers[i].element).bytes));
  }
}

std::string TracedCall::shared_overrun() const {
  const auto overrun = analysis::find_shared_overrun(tracer, launch, call.shared_bytes);
  if (!overrun) return {};
  const analysis::Variable& array = tracer.code().variables[overrun->variable];
  if (array.bytes == 0) {
    return fmt::format("writes {} bytes into dynamic shared memory, and \"shared_bytes\" is {}",
                       overrun->bytes_needed, call.shared_bytes);
  }
  return fmt::format("writes {} bytes into the shared array '{}', which has {}", overrun->bytes_needed,
                     analysis::array_name(array), array.bytes);
}

}  // namespace autotune
