#pragma once

#include <optional>

#include "core/backend.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {

/// A bench, opened and held for this tuner alone: other tuners on the same GPU wait for their turn.
class GpuLock {
 public:
  /// Throws Unavailable if there is no GPU.
  GpuLock(Backend& backend, const Warn& warn);

  [[nodiscard]] const GpuSession& session() const { return session_; }
  /// Something other than a tuner is using the GPU.
  [[nodiscard]] bool is_contended() const { return is_contended_; }

 private:
  GpuSession session_;
  std::optional<FileLock> lock_;
  bool is_contended_ = false;
};

}  // namespace autotune
