// Each harness feeds any bytes to a parser. It returns if they are accepted or refused as BadInput, and
// throws if anything else goes wrong. scripts/fuzz runs them under libFuzzer, and the tests replay their
// seeds.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/errors.hpp"

namespace autotune::fuzz {

/// Whether the input was accepted.
using Harness = bool(std::string_view input);

Harness capture, cubin, expression, imports, journal, npy, profile, ptx, size, source, spec;

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + property);
}

/// What `read` returns, unless it refuses its input.
template <class Read>
auto accepted(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const BadInput& error) {
    require(*error.what() != '\0', "a refusal gives a reason");
    return std::nullopt;
  }
}

}  // namespace autotune::fuzz
