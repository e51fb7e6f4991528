#pragma once

#include <optional>
#include <string>

#include "capture/capture.hpp"
#include "compile/spec_inference.hpp"

namespace autotune {

/// Evaluates an inferred spec's expressions at a real launch.
class LaunchValues {
 public:
  LaunchValues(const InferredSpec& inferred, const CapturedLaunch& launch);

  /// It is empty for an open field, and for an expression that overflows.
  [[nodiscard]] std::optional<std::int64_t> of(const Json& expression) const;

  Values sizes;  // the integers that steer the kernel, and any size that stands for the number of threads

 private:
  Values launch_;
};

/// The bytes that a launch passed for an input.
std::string_view bytes_of(const CapturedLaunch& launch, std::size_t parameter, const KernelInput& input);

/// Whether a sample shows that the first launch changed the buffer at `address`, after its first
/// `skipped_bytes`. A pool holds several buffers, so one ends where the next argument points.
bool has_changed_buffer(const Capture& capture, std::uint64_t address, std::uint64_t skipped_bytes = 0);

/// Holds the inferred rule from size to grid against the captured launches, and writes the spec's "sizes",
/// "axes", grid and shared memory. If the launches do not bear the rule out, the number of threads becomes
/// the size, and this returns false.
bool fit_rule_to_capture(const Capture& capture, InferredSpec& inferred);

}  // namespace autotune
