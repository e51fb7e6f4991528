#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace autotune::analysis {

/// A traced quantity, such as the elements that a kernel touches, and the sizes at which it was traced.
struct Measurement {
  std::vector<std::int64_t> variables;
  std::int64_t value = 0;
};

struct FittedFormula {
  std::string text;  // It is an expression of a spec, such as "ceil_div(width * height, 4)".
  std::vector<std::size_t> variables;  // These are the factors of its first product.
};

/// Finds the simplest formula that is never below a measurement, and only a little above any. That slack
/// allows for edges that a kernel leaves alone. The formula is a constant, or a multiple or a fraction of a
/// product of variables. To that it may add a constant or another product, or it may be the larger of two
/// products.
///
///     fit_formula({"w", "h"}, {{{8, 2}, 48}, {{4, 5}, 60}, {{3, 7}, 63}})->text == "w * h * 3"
std::optional<FittedFormula> fit_formula(const std::vector<std::string>& names,
                                         const std::vector<Measurement>& observations);

}  // namespace autotune::analysis
