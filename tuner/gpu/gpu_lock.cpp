#include "gpu/gpu_lock.hpp"

namespace autotune {

GpuLock::GpuLock(std::unique_ptr<Backend> backend, const Warn& warn) : backend_(std::move(backend)) {
  const std::string uuid = backend_->identify().uuid;
  try {
    // The path ignores $TMPDIR, because every user and every build must find the same file.
    lock_.emplace(fmt::format("/tmp/autotune-gpu-{}.lock", uuid),
                  [&] { warn("another autotune is using this GPU; waiting for it to finish"); });
  } catch (const BadInput& error) {
    warn(fmt::format("{}; tuners on this GPU will not take turns", error.what()));
  }
  session_ = backend_->open();
  for (const std::string& warning : session_.warnings) warn(warning);
  // The test runs twice, since one hit could be another process that is only starting its context.
  is_contended_ = backend_->is_contended() && backend_->is_contended();
  if (is_contended_)
    warn("another process is using this GPU, so times will be noisy; tune again when it is idle");
}

}  // namespace autotune
