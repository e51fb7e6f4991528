// Whether a setting may serve sizes that it was not tuned at. This is testing, not proof.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/lab.hpp"

namespace autotune {

struct Probes {
  std::vector<Values> sizes;     // tiny, around a multiple of the block, a prime, and just past the cap
  std::optional<Values> capped;  // where a grid cap binds that did not at the tuned size; it must pass here
};

Probes probes_for(const Lab& lab, const Trial& trial, const Values& tuned_size);

/// Holds each trial's setting against the baseline at its probes, wherever the baseline passes. Returns for
/// each why it must serve `tuned_size` alone, or an empty string. The bench loses its workload.
std::vector<std::string> probe(Lab& lab, const std::vector<Trial>& trials, const Values& tuned_size,
                               std::uint64_t seed, std::uint64_t free_bytes);

}  // namespace autotune
