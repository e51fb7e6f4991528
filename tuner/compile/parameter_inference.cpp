#include "compile/parameter_inference.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "compile/tokens.hpp"
#include "core/formulas.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

struct InferredInstance {
  Values arguments;
  Json spec;
};

/// Returns a formula's value for one made-up size and block, or nothing if it is left open.
std::optional<std::int64_t> sample_value(const std::string& formula, const Values& arguments) try {
  const std::string numbers = replace_identifiers(formula, [&](std::string_view word) {
    std::string name(word);
    if (const auto argument = value_of(arguments, name)) return std::to_string(*argument);
    const bool is_function =
        formula[static_cast<std::size_t>(word.data() - formula.data()) + word.size()] == '(';
    if (is_function) return name;
    return std::string(name.starts_with("block_") ? "96" : "100003");
  });
  Formulas formulas({});
  return formulas.evaluate(formulas.add(numbers), {});
} catch (const BadInput&) {
  return std::nullopt;
}

/// It is empty if the spec has nothing at that place.
std::string formula_at(const Json& spec, const Json::json_pointer& place) {
  if (!spec.contains(place)) return {};
  return spec[place].is_string() ? spec[place].get<std::string>() : spec[place].dump();
}

bool describes(const std::string& formula, const InferredInstance& instance,
               const Json::json_pointer& place) {
  const auto value = sample_value(formula, instance.arguments);
  return value && value == sample_value(formula_at(instance.spec, place), instance.arguments);
}

/// Lists the formula, and each way to write one of its numbers as a multiple of `argument`.
std::vector<std::string> rewritings(const std::string& formula, const NamedValue& argument) {
  std::vector<std::string> all{formula};
  for (const std::string_view token : tokenize(formula)) {
    if (token.find_first_not_of("0123456789") != std::string_view::npos) continue;
    const std::int64_t number = std::stoll(std::string(token));
    if (number % argument.value != 0) continue;
    const std::string factor = number == argument.value ? "" : fmt::format("{} * ", number / argument.value);
    all.emplace_back(formula).replace(static_cast<std::size_t>(token.data() - formula.data()), token.size(),
                                      factor + argument.name);
  }
  return all;
}

}  // namespace

Json infer_with_parameters(const std::vector<Values>& choices, const InstanceInference& infer) {
  const auto instance_of = [&](const Values& arguments) {
    return InferredInstance{arguments, infer(arguments)};
  };
  Values arguments;
  for (const Values& values : choices) arguments.push_back(values.front());
  InferredInstance first = instance_of(arguments);

  // The largest instance is the pattern, since a factor of 1 leaves no number in a formula.
  std::vector<std::size_t> varied;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    const auto [least, greatest] = std::ranges::minmax(choices[i]);
    if (!least.cpp_name.empty() || least == greatest || greatest.value < 2) continue;
    varied.push_back(i);
    arguments[i] = greatest;
  }
  if (varied.empty()) return first.spec;
  InferredInstance largest;
  std::vector<InferredInstance> smaller;  // Each has one of the varied parameters at its least.
  try {
    largest = instance_of(arguments);
    for (const std::size_t i : varied) {
      Values others = arguments;
      others[i] = std::ranges::min(choices[i]);
      smaller.push_back(instance_of(others));
    }
  } catch (const BadInput&) {
    return first.spec;  // Tuning reports the instance that does not compile.
  }

  for (const char* path :
       {"/threads/0", "/threads/1", "/threads/2", "/grid/0", "/grid/1", "/grid/2", "/shared_bytes"}) {
    const Json::json_pointer place(path);
    const std::string pattern = formula_at(largest.spec, place);
    std::string formula = pattern;
    for (std::size_t k = 0; k < varied.size(); ++k) {
      const std::vector<std::string> candidates = rewritings(formula, arguments[varied[k]]);
      const auto fits = [&](const std::string& candidate) { return describes(candidate, smaller[k], place); };
      if (const auto found = std::ranges::find_if(candidates, fits); found != candidates.end())
        formula = *found;
    }
    if (formula != pattern && describes(formula, first, place)) first.spec[place] = formula;
  }
  return first.spec;
}

}  // namespace autotune
