#include "analysis/polynomial.hpp"

#include <algorithm>
#include <iterator>

namespace autotune::analysis {

Polynomial::Polynomial(std::vector<Term> terms) {
  std::ranges::sort(terms);
  for (Term& term : terms) {
    if (!terms_.empty() && terms_.back().unknowns == term.unknowns) {
      terms_.back().coefficient += term.coefficient;
    } else {
      terms_.push_back(std::move(term));
    }
  }
  std::erase_if(terms_, [](const Term& term) { return term.coefficient == 0; });
}

std::optional<std::uint64_t> Polynomial::as_constant() const {
  if (terms_.empty()) return 0;
  if (terms_.size() == 1 && terms_.front().unknowns.empty()) return terms_.front().coefficient;
  return std::nullopt;
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  std::vector<Polynomial::Term> terms = a.terms_;
  terms.insert(terms.end(), b.terms_.begin(), b.terms_.end());
  return Polynomial(std::move(terms));
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  std::vector<Polynomial::Term> terms;
  for (const Polynomial::Term& left : a.terms_) {
    for (const Polynomial::Term& right : b.terms_) {
      Polynomial::Term& product = terms.emplace_back();
      std::ranges::merge(left.unknowns, right.unknowns, std::back_inserter(product.unknowns));
      product.coefficient = left.coefficient * right.coefficient;
    }
  }
  return Polynomial(std::move(terms));
}

}  // namespace autotune::analysis
