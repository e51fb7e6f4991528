#pragma once

#include <optional>

#include "core/backend.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {

/// Keeps two tuners from timing on one GPU at once, which would spoil both sets of times. The constructor
/// opens the backend and waits for a lock file named after the GPU's UUID, which is held until destruction.
///
/// Only tuners that share /tmp take the lock. Other users of the GPU are detected once, at the start, and get
/// a warning. If the file cannot be locked, tuning also goes on with a warning.
class GpuLock {
 public:
  /// Throws Unavailable if there is no GPU.
  GpuLock(Backend& backend, const Warn& warn);

  [[nodiscard]] const GpuSession& session() const { return session_; }
  /// Whether another process was using the GPU when the lock was taken.
  [[nodiscard]] bool is_contended() const { return is_contended_; }

 private:
  GpuSession session_;
  std::optional<FileLock> lock_;
  bool is_contended_ = false;
};

}  // namespace autotune
