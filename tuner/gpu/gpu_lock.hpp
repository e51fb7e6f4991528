#pragma once

#include <memory>
#include <optional>

#include "core/backend.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {

/// Keeps two tuners from timing on one GPU at once, which would spoil both sets of times. The constructor
/// waits for a lock file named after the GPU's UUID, and only then opens the backend. The lock outlasts the
/// backend. So a tuner never meets another's buffers, or its context on a GPU that allows only one.
///
/// Only tuners that share /tmp take the lock. Other users of the GPU are detected once, at the start, and get
/// a warning. If the file cannot be locked, tuning also goes on with a warning.
class GpuLock {
 public:
  /// Throws Unavailable if there is no GPU.
  GpuLock(std::unique_ptr<Backend> backend, const Warn& warn);

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const GpuSession& session() const { return session_; }
  /// Whether another process was using the GPU when the lock was taken.
  [[nodiscard]] bool is_contended() const { return is_contended_; }

 private:
  GpuSession session_;
  std::optional<FileLock> lock_;
  std::unique_ptr<Backend> backend_;
  bool is_contended_ = false;
};

}  // namespace autotune
