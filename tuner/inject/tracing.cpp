#include "inject/tracing.hpp"

namespace autotune::inject {

void Tracing::set(bool on, CUpti_ActivityKind kind) {
  if (on == is_on_ && kind == kind_) return;
  if (is_on_) AUTOTUNE_CALL_CUPTI(cuptiActivityDisable, kind_);
  is_on_ = false;
  kind_ = kind;
  if (on) AUTOTUNE_CALL_CUPTI(cuptiActivityEnable, kind_);
  is_on_ = on;
}

void Tracing::set_on(bool on) {
  const std::scoped_lock lock(mutex_);
  set(on, kind_);
}

void Tracing::before_launch(CUcontext context, CUstream stream) {
  const std::tuple place(context, stream,
                         stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id());
  const std::scoped_lock lock(mutex_);
  if (!only_stream_) only_stream_ = place;
  if (only_stream_ != place) set(is_on_, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void Tracing::allow_overlap() {
  const std::scoped_lock lock(mutex_);
  set(is_on_, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

}  // namespace autotune::inject
