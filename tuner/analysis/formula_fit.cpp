#include "analysis/formula_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace autotune::analysis {
namespace {

/// A formula, and its value at each measurement.
struct Candidate {
  FittedFormula formula;
  std::vector<double> values;
};

/// Every product of one to `most_factors` variables, the shortest first.
std::vector<Candidate> products_of(const std::vector<std::string>& names,
                                   const std::vector<Measurement>& observations, std::size_t most_factors) {
  std::vector<Candidate> products{{{}, std::vector(observations.size(), 1.0)}};
  for (std::size_t shorter = 0; shorter < products.size(); ++shorter) {
    const std::vector<std::size_t> factors = products[shorter].formula.variables;
    if (factors.size() == most_factors) break;
    for (std::size_t variable = factors.empty() ? 0 : factors.back(); variable < names.size(); ++variable) {
      Candidate product = products[shorter];
      product.formula.text += (factors.empty() ? "" : " * ") + names[variable];
      product.formula.variables.push_back(variable);
      for (std::size_t i = 0; i < observations.size(); ++i)
        product.values[i] *= static_cast<double>(observations[i].variables[variable]);
      products.push_back(std::move(product));
    }
  }
  products.erase(products.begin());
  return products;
}

Candidate times(Candidate candidate, double factor) {
  if (factor == 1) return candidate;
  const bool is_sum = candidate.formula.text.find('+') != std::string::npos;
  candidate.formula.text =
      fmt::format("{}{}{} * {:.0f}", is_sum ? "(" : "", candidate.formula.text, is_sum ? ")" : "", factor);
  for (double& value : candidate.values) value *= factor;
  return candidate;
}

Candidate over(Candidate candidate, double divisor) {
  if (divisor == 1) return candidate;
  candidate.formula.text = fmt::format("ceil_div({}, {:.0f})", candidate.formula.text, divisor);
  for (double& value : candidate.values) value = std::ceil(value / divisor);
  return candidate;
}

/// Keeps the candidate that wastes least. Of equal ones it keeps the first, which is the simpler.
class Fitter {
 public:
  explicit Fitter(const std::vector<Measurement>& observations) {
    for (const Measurement& observation : observations)
      wanted_.push_back(static_cast<double>(observation.value));
  }

  /// Offers `base` multiplied or divided by the whole numbers that bring it closest.
  void offer_scaled(const Candidate& base, bool may_add_constant) {
    constexpr double largest_scale = 1 << 16;
    double ratio = 0;
    double least_divisor = 1;  // With this divisor, the formula exceeds no measurement.
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      ratio = std::max(ratio, wanted_[i] / base.values[i]);
      least_divisor = std::max(least_divisor, std::ceil(base.values[i] / wanted_[i]));
    }
    if (ratio > largest_scale || ratio < 1 / largest_scale) return;
    const double power_of_two = std::exp2(std::round(std::log2(std::max(1 / ratio, 1.0))));
    for (const Candidate& scaled :
         {over(base, power_of_two), times(base, std::max(std::round(ratio), 1.0)),
          over(base, std::max(std::round(1 / ratio), 1.0)), over(base, least_divisor)}) {
      may_add_constant ? offer_plus_constant(scaled) : offer(scaled);
    }
  }

  void offer(const Candidate& candidate) {
    constexpr double most_slack = 1.1;
    double waste = 0;
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (candidate.values[i] < wanted_[i] || candidate.values[i] > wanted_[i] * most_slack + 2) return;
      waste += candidate.values[i] / wanted_[i];
    }
    // A rounder formula came first, and only a clearly tighter one takes its place.
    if (best && waste > least_waste_ * 0.97) return;
    best = candidate.formula;
    least_waste_ = waste;
  }

  std::optional<FittedFormula> best;

 private:
  void offer_plus_constant(Candidate candidate) {
    const double constant = wanted_.front() - candidate.values.front();
    for (double& value : candidate.values) value += constant;
    candidate.formula.text += fmt::format(" + {:.0f}", constant);
    if (constant > 0 && candidate.values == wanted_) offer(candidate);
  }

  std::vector<double> wanted_;
  double least_waste_ = 0;
};

}  // namespace

std::optional<FittedFormula> fit_formula(const std::vector<std::string>& names,
                                         const std::vector<Measurement>& observations) {
  if (observations.empty() || std::ranges::min(observations, {}, &Measurement::value).value <= 0)
    return std::nullopt;
  const auto is_as_first = [&](const Measurement& other) {
    return other.value == observations.front().value;
  };
  if (std::ranges::all_of(observations, is_as_first))
    return FittedFormula{std::to_string(observations.front().value), {}};

  Fitter fitter(observations);
  for (const bool may_add_constant : {false, true}) {
    for (const Candidate& product : products_of(names, observations, 4))
      fitter.offer_scaled(product, may_add_constant);
    if (fitter.best) return fitter.best;
  }
  const std::vector<Candidate> products = products_of(names, observations, 2);
  for (auto first = products.begin(); first != products.end(); ++first) {
    for (auto second = first + 1; second != products.end(); ++second) {
      Candidate larger = *first;
      Candidate sum = *first;
      larger.formula.text = fmt::format("max({}, {})", first->formula.text, second->formula.text);
      sum.formula.text += " + " + second->formula.text;
      for (std::size_t i = 0; i < observations.size(); ++i) {
        larger.values[i] = std::max(larger.values[i], second->values[i]);
        sum.values[i] += second->values[i];
      }
      fitter.offer_scaled(larger, false);
      fitter.offer_scaled(sum, false);
    }
  }
  return fitter.best;
}

}  // namespace autotune::analysis
