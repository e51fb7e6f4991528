#include "observe/choice.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "observe/findings.hpp"
#include "observe/retune.hpp"

namespace autotune {
namespace {

constexpr double least_share = 0.02;

const ObservedShape* find(const Observation& observation, const Upcoming& launch, const Shape& shape) {
  const ObservedKernel* kernel = observation.find(launch.gpu, launch.symbol);
  return kernel != nullptr ? kernel->find(shape) : nullptr;
}

/// Whether it is among the costliest kernels of `observation`, given that it costs `cost_us`.
bool ranks(const Observation& observation, const Upcoming& launch, double cost_us, int top) {
  const ObservedKernel* own = observation.find(launch.gpu, launch.symbol);
  int costlier = 0;
  double all_us = cost_us;
  for (const ObservedKernel& other : observation.kernels) {
    if (&other == own) continue;
    costlier += other.total_us > cost_us ? 1 : 0;
    all_us += other.total_us;
  }
  return costlier < top && cost_us >= least_share * all_us;
}

}  // namespace

bool matches(std::string_view name, std::string_view pattern) {
  std::string glob = "*";
  for (const char c : pattern) {
    if (c == '[' || c == '\\') glob += '\\';
    glob += c;
  }
  return fnmatch((glob + '*').c_str(), std::string(name).c_str(), 0) == 0;
}

bool is_of_a_library(std::string_view symbol) {
  constexpr std::array marks{"xmma",     "nvjet",    "cutlass", "cublas",    "cudnn",
                             "cusparse", "cusolver", "_ZN3cub", "_ZN6thrust"};
  return std::ranges::any_of(marks,
                             [&](const char* mark) { return symbol.find(mark) != std::string_view::npos; });
}

std::optional<double> expected_us(const RunRequest& request, const Observation& so_far,
                                  const Upcoming& launch) {
  for (const Observation* observation : {&so_far, &request.earlier}) {
    if (const ObservedShape* seen = find(*observation, launch, launch.shape)) return seen->mean_us();
  }
  return std::nullopt;
}

bool is_worth_tuning(const RunRequest& request, const Observation& so_far, const Upcoming& launch,
                     double time_us) {
  const auto shape_cost = [&](const Shape& shape) {
    const ObservedShape* now = find(so_far, launch, shape);
    const ObservedShape* before = find(request.earlier, launch, shape);
    return std::max((now != nullptr ? now->total_us : 0) + (shape == launch.shape ? time_us : 0),
                    before != nullptr ? before->total_us : 0);
  };
  const ObservedKernel* now = so_far.find(launch.gpu, launch.symbol);
  const ObservedKernel* before = request.earlier.find(launch.gpu, launch.symbol);
  const double cost_us =
      std::max((now != nullptr ? now->total_us : 0) + time_us, before != nullptr ? before->total_us : 0);
  const bool is_costly =
      ranks(so_far, launch, cost_us, request.top) && ranks(request.earlier, launch, cost_us, request.top);
  if (request.pattern.empty() && !is_costly) return false;

  const double own_us = shape_cost(launch.shape);
  for (const ObservedKernel* kernel : {now, before}) {
    const auto dwarfs = [&](const ObservedShape& other) { return other.total_us > 2 * own_us; };
    if (kernel != nullptr && std::ranges::any_of(kernel->shapes, dwarfs)) return false;
  }
  if (now == nullptr || !now->tuning || now->tuning->trials.size() == 1) return true;
  return own_us > 2 * shape_cost(shape_of(now->tuning->baseline().launch));
}

void conclude(const RunRequest& request, Observation& observation) {
  for (ObservedKernel& kernel : observation.kernels) {
    for (Finding& finding : shape_findings(kernel)) kernel.findings.push_back(std::move(finding));
    if (!request.tune || kernel.shapes.empty()) continue;
    const bool is_wanted = request.pattern.empty()
                               ? ranks(observation, {kernel.gpu, kernel.symbol}, kernel.total_us, request.top)
                               : matches(kernel.name, request.pattern);
    const bool was_tried = kernel.tuning && kernel.tuning->trials.size() > 1;
    const bool was_fatal = kernel.tuning && kernel.tuning->verdict == Retuning::Verdict::fatal;
    if (!is_wanted && !was_tried && !was_fatal) kernel.tuning.reset();
    if (!is_wanted || kernel.tuning) continue;
    kernel.tuning =
        untried(kernel.shapes.front().shape, Retuning::Verdict::skipped,
                kernel.graph_launches == kernel.launches
                    ? "its launches are captured in a graph"
                    : "no launch was left to try once its cost was known; it is now, so run this again");
  }
}

}  // namespace autotune
