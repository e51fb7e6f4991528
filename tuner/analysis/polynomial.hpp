#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace autotune::analysis {

/// A polynomial in numbered unknowns. Its coefficients wrap at 2^64 as a GPU's integers do, so an identity
/// between two polynomials holds for the machine's values too, whatever overflows.
class Polynomial {
 public:
  struct Term {
    std::vector<int> unknowns;  // They are sorted, and one appears twice if it is squared.
    std::uint64_t coefficient = 0;

    auto operator<=>(const Term&) const = default;
  };

  /// Zero.
  Polynomial() = default;
  explicit Polynomial(std::vector<Term> terms);
  static Polynomial constant(std::uint64_t value) { return Polynomial({{{}, value}}); }
  static Polynomial unknown(int number) { return Polynomial({{{number}, 1}}); }

  /// No two have the same unknowns, and none is zero.
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  [[nodiscard]] std::optional<std::uint64_t> as_constant() const;

  friend Polynomial operator+(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) {
    return a + b * constant(UINT64_MAX);
  }
  bool operator==(const Polynomial&) const = default;

 private:
  std::vector<Term> terms_;
};

}  // namespace autotune::analysis
