// Which launches to tune. The program runs once, so the choice is made from the costs known so far.
#pragma once

#include <optional>
#include <string_view>

#include "observe/request.hpp"

namespace autotune {

/// Whether `name` holds `pattern`, in which * and ? are wild. The empty pattern is in every name.
bool matches(std::string_view name, std::string_view pattern);

/// Whether a kernel's symbol is of cuBLAS, cuDNN, CUTLASS, CUB or their like. Their launches are not the
/// program's to change, and their warps often wait for each other, so that another block would hang.
bool is_of_a_library(std::string_view symbol);

/// A launch that the program is about to make.
struct Upcoming {
  const GpuModel& gpu;
  std::string_view symbol;
  Shape shape;
};

/// How long it will take, if this run or the earlier one has seen its like.
std::optional<double> expected_us(const RunRequest& request, const Observation& so_far,
                                  const Upcoming& launch);

/// Whether, once it has taken `time_us`, it is a main shape of a kernel that was asked for, and costs far
/// more than any shape of that kernel that is tuned already.
bool is_worth_tuning(const RunRequest& request, const Observation& so_far, const Upcoming& launch,
                     double time_us);

/// After the run: adds the findings, forgets why a kernel was skipped unless it was wanted, and says of
/// each wanted one that has no result why not.
void conclude(const RunRequest& request, Observation& observation);

}  // namespace autotune
