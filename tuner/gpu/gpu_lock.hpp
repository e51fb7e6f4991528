#pragma once

#include <optional>

#include "core/backend.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {

/// A bench, opened and held for this tuner alone: other tuners on the same GPU wait for their turn.
class Turn {
 public:
  /// Throws Unavailable if there is no GPU.
  Turn(Bench& bench, const Warn& warn);

  [[nodiscard]] const Session& session() const { return session_; }
  /// Something other than a tuner is using the GPU.
  [[nodiscard]] bool is_contended() const { return is_contended_; }

 private:
  Session session_;
  std::optional<FileLock> lock_;
  bool is_contended_ = false;
};

}  // namespace autotune
