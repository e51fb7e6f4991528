// Measured numbers, as files hold them.
#pragma once

#include <cmath>

#include "support/field.hpp"

namespace autotune {

/// Rounds a measurement, because digits beyond its precision would only clutter a diff.
inline double rounded(double value, int decimals) {
  return std::round(value * std::pow(10, decimals)) / std::pow(10, decimals);
}

inline double read_amount(const Field& field) {
  if (field.number() < 0 || field.number() > 1e30) field.fail("expected 0 to 1e30");
  return field.number();
}

}  // namespace autotune
