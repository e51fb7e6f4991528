// Describes a captured launch as a spec, so that the engine tunes it as it tunes any other.
#pragma once

#include <cstdint>
#include <vector>

#include "capture/capture.hpp"
#include "core/compiled.hpp"
#include "core/spec.hpp"

namespace autotune {

/// Memory whose type and use the caller of autotune::tune has stated.
struct DeclaredBuffer {
  AddressRange range;
  Buffer buffer;  // Only its name, element, access and check are used.
};

/// The buffers that probes may fill with other data, from the most to the fewest. Made-up indices can break a
/// kernel, and nothing but a trial tells which buffers hold those.
enum class Variation : std::uint8_t { everything, floats, outputs, nothing };

/// Which allocations stay at the program's addresses. The others move between guard bands.
enum class KeptAddresses : std::uint8_t {
  needed,    // Memory points to them, or they hold several arrays.
  in_doubt,  // Neighbours stay too, if an argument could be the end of one or the start of the other.
  all,
};

struct ReplayOptions {
  std::vector<DeclaredBuffer> declared;
  KeptAddresses kept_addresses = KeptAddresses::in_doubt;
  Variation variation = Variation::everything;
};

/// Returns a spec with the launch's arguments, memory and textures. Its rule gives only the launch's own
/// grid, and its baseline is the launch's own block. Throws BadInput if the data cannot be read.
Spec replay_spec(const Capture& capture, const CapturedLaunch& launch, const Compiled& function,
                 const ReplayOptions& options);

}  // namespace autotune
