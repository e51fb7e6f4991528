#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <set>

namespace autotune {

/// Decides when CUPTI records kernels. That is one switch for the whole process, which launches from several
/// threads share, and yet each launch must count once. A launch is known by its correlation ID.
class Tracing {
 public:
  explicit Tracing(std::function<void(bool on)> flip) : flip_(std::move(flip)) {}

  /// Returns whether the launch will leave a record, as it does if it `needs_one`.
  bool begin(std::uint32_t launch, bool needs_one);
  void end(std::uint32_t launch);

  /// Whether a record is of a launch that was told it would leave none.
  [[nodiscard]] bool is_stray(std::uint32_t launch);

  /// Until the next `begin`.
  void turn(bool on);

 private:
  std::function<void(bool)> flip_;
  std::mutex mutex_;
  bool is_on_ = false;
  std::set<std::uint32_t> recorded_;    // under way
  std::set<std::uint32_t> unrecorded_;  // likewise

  // Apart, because CUPTI may hand over records while the switch is being flipped.
  std::mutex strays_mutex_;
  std::set<std::uint32_t> strays_;
};

}  // namespace autotune
