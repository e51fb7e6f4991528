#include "search/matrix.hpp"

#include <numeric>
#include <utility>

namespace autotune {

// Gauss-Jordan in place. A positive definite matrix needs no pivoting.
Matrix inverse(Matrix matrix) {
  for (std::size_t p = 0; p < matrix.rows(); ++p) {
    const std::span<float> pivot = matrix[p];
    const float scale = 1 / std::exchange(pivot[p], 1.0F);
    for (float& cell : pivot) cell *= scale;
    for (std::size_t r = 0; r < matrix.rows(); ++r) {
      if (r != p) add_scaled(matrix[r], -std::exchange(matrix[r][p], 0.0F), pivot);
    }
  }
  return matrix;
}

std::vector<float> multiply(const Matrix& matrix, std::span<const float> vector) {
  std::vector<float> product(matrix.rows());
  for (std::size_t r = 0; r < matrix.rows(); ++r) {
    product[r] = std::inner_product(vector.begin(), vector.end(), matrix[r].begin(), 0.0F);
  }
  return product;
}

}  // namespace autotune
