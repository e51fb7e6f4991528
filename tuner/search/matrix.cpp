#include "search/matrix.hpp"

#include <Eigen/Cholesky>

namespace autotune {
namespace {

using EigenMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const EigenMatrix> view_of(const Matrix& matrix) {
  return {matrix[0].data(), static_cast<Eigen::Index>(matrix.rows()),
          static_cast<Eigen::Index>(matrix.columns())};
}

}  // namespace

Matrix inverse(Matrix matrix) {
  const auto size = static_cast<Eigen::Index>(matrix.rows());
  const Eigen::LLT<EigenMatrix> factors(view_of(matrix));
  Eigen::Map<EigenMatrix>(matrix[0].data(), size, size) = factors.solve(EigenMatrix::Identity(size, size));
  return matrix;
}

std::vector<float> multiply(const Matrix& matrix, std::span<const float> vector) {
  std::vector<float> product(matrix.rows());
  Eigen::Map<Eigen::VectorXf>(product.data(), std::ssize(product)) =
      view_of(matrix) * Eigen::Map<const Eigen::VectorXf>(vector.data(), std::ssize(vector));
  return product;
}

}  // namespace autotune
