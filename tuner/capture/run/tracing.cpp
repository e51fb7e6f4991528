#include "capture/run/tracing.hpp"

#include <utility>

namespace autotune {

bool Tracing::begin(std::uint32_t launch, bool needs_one) {
  constexpr std::size_t max_strays = 4096;
  const std::scoped_lock lock(mutex_);
  const bool is_recorded = needs_one || !recorded_.empty();
  if (is_recorded && !unrecorded_.empty()) {
    // Waiting for them could deadlock, and whether they still leave a record cannot be known.
    const std::scoped_lock strays_lock(strays_mutex_);
    strays_.insert(unrecorded_.begin(), unrecorded_.end());
    while (strays_.size() > max_strays) strays_.erase(strays_.begin());
  }
  if (std::exchange(is_on_, is_recorded) != is_recorded) flip_(is_recorded);
  (is_recorded ? recorded_ : unrecorded_).insert(launch);
  return is_recorded;
}

void Tracing::end(std::uint32_t launch) {
  const std::scoped_lock lock(mutex_);
  recorded_.erase(launch);
  unrecorded_.erase(launch);
}

bool Tracing::is_stray(std::uint32_t launch) {
  const std::scoped_lock lock(strays_mutex_);
  return strays_.erase(launch) > 0;
}

void Tracing::turn(bool on) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_on_, on) != on) flip_(on);
}

}  // namespace autotune
