#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace autotune {

/// Dense, and stored by rows. Loops run along a row, where the compiler vectorises them.
class Matrix {
 public:
  Matrix(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns), cells_(rows * columns) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }

  std::span<float> operator[](std::size_t row) { return {cells_.data() + row * columns_, columns_}; }
  std::span<const float> operator[](std::size_t row) const {
    return {cells_.data() + row * columns_, columns_};
  }

  /// Appends a row of zeros. Earlier rows may move.
  std::span<float> add_row() {
    cells_.resize(cells_.size() + columns_);
    return (*this)[rows_++];
  }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::vector<float> cells_;
};

/// to += scale * from, for the length of `to`.
inline void add_scaled(std::span<float> to, float scale, std::span<const float> from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += scale * from[i];
}

/// The inverse of a symmetric, positive definite matrix.
Matrix inverse(Matrix matrix);

/// matrix * vector.
std::vector<float> multiply(const Matrix& matrix, std::span<const float> vector);

}  // namespace autotune
