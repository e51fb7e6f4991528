#include "core/formulas.hpp"
#include "fuzz/harnesses.hpp"

namespace autotune {

bool fuzz::expression(std::string_view input) {
  Formulas formulas({"n", "", "block_x", "ITEMS"});
  const auto root = accepted([&] { return formulas.add(input); });
  if (!root) return false;
  // Two more levels may be past the limit on nesting.
  const auto grouped = accepted([&] { return formulas.add(fmt::format("0 + ({})", input)); });

  for (const std::int64_t n : {INT64_MIN, -7L, 0L, 1000003L, INT64_MAX}) {
    detail::Variables variables{n, 0, 256, 4};
    const auto value_of = [&](int node) {
      return accepted([&] { return formulas.evaluate(node, variables); });
    };
    const auto value = value_of(*root);
    require(!grouped || value_of(*grouped) == value, "parentheses change no value");
    for (int slot = 0; slot < 4; ++slot) {
      if (!formulas.reads(*root, slot, 1)) variables.at(slot) = -1;
    }
    require(value_of(*root) == value, "a value depends only on the variables that it is said to read");
  }
  return true;
}

}  // namespace autotune
