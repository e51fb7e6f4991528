// Sizes and budgets.
#include <cmath>

#include "core/values.hpp"
#include "fuzz/harnesses.hpp"

namespace autotune {

bool fuzz::size(std::string_view input) {
  const auto values = accepted([&] { return parse_size(input); });
  if (values) {
    for (const NamedValue& each : *values) require(each.value >= 0, "a size is not negative");
    const NamedValue& first = values->at(0);
    const std::string text = first.name.empty() ? std::to_string(first.value) : to_string(*values);
    require(parse_size(text) == *values, "a size reads back as it is printed");
  }
  const auto budget = accepted([&] { return parse_budget(input); });
  if (budget) {
    require(budget->configs >= 0 && budget->seconds >= 0 && std::isfinite(budget->seconds),
            "a budget is finite");
    require((budget->configs > 0) != (budget->seconds > 0), "a budget has one limit");
    require(budget->configs == 0 || budget->configs == parse_count(input), "a count has one meaning");
  }
  return values || budget;
}

}  // namespace autotune
