#include "gpu/gpu_lock.hpp"

namespace autotune {

GpuLock::GpuLock(Backend& backend, const Warn& warn) : session_(backend.open()) {
  for (const std::string& warning : session_.warnings) warn(warning);
  try {
    // The path ignores $TMPDIR, because every user and every build must find the same file.
    lock_.emplace(fmt::format("/tmp/autotune-gpu-{}.lock", session_.gpu.uuid),
                  [&] { warn("another autotune is using this GPU; waiting for it to finish"); });
  } catch (const BadInput& error) {
    warn(fmt::format("{}; tuners on this GPU will not take turns", error.what()));
  }
  // The test runs twice, since one hit could be another tuner that is starting its context.
  is_contended_ = backend.is_contended() && backend.is_contended();
  if (is_contended_)
    warn("another process is using this GPU, so times will be noisy; tune again when it is idle");
}

}  // namespace autotune
