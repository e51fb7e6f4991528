#pragma once

#include <mutex>
#include <optional>
#include <thread>
#include <tuple>

#include "inject/libraries.hpp"

namespace autotune::inject {

/// Turns CUPTI's kernel records on and off. One kind runs kernels one at a time, which is no change to a
/// program that uses one stream. The other lets them overlap, but adds code to every block, and so slows a
/// large grid by a tenth. A program gets the first until it could overlap two kernels.
class Tracing {
 public:
  /// Throws Unavailable.
  void set_on(bool on);

  /// `stream` may be CU_STREAM_PER_THREAD.
  void before_launch(CUcontext context, CUstream stream);
  void allow_overlap();

 private:
  void set(bool on, CUpti_ActivityKind kind);

  std::mutex mutex_;
  bool is_on_ = false;
  CUpti_ActivityKind kind_ = CUPTI_ACTIVITY_KIND_KERNEL;
  std::optional<std::tuple<CUcontext, CUstream, std::thread::id>> only_stream_;
};

}  // namespace autotune::inject
