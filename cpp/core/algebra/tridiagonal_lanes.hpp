// Householder's reduction of several small symmetric matrices, one to each lane of a vector.
//
// Alone, a small matrix leaves the processor waiting for each step's sums and roots. Here every
// step serves all the lanes. A matrix gets the same bits whatever the other lanes hold.
#pragma once

#include "core/algebra/tridiagonal.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {

class TridiagonalLanes {
 public:
  static constexpr Index kCount = simd::kW;

  // Each lane has a matrix of this order or less, and so many vectors. They start as zeros.
  TridiagonalLanes(Index order, Index vectors);

  // Row i of a lane's matrix, as far as the diagonal.
  void set_row(Index lane, Index i, const double* values) {
    double* const row = &triangles_[i * (i + 1) / 2 * kCount + lane];
    for (Index j = 0; j <= i; ++j) row[j * kCount] = values[j];
  }

  // A lane's vectors, one to a row.
  auto vectors(Index lane, Index order) {
    using Steps = Eigen::Stride<Eigen::Dynamic, kCount>;
    return Eigen::Map<Matrix, 0, Steps>(vectors_.data() + lane, vectors_.rows(), order,
                                        Steps(vectors_.cols(), kCount));
  }

  // Reduces the matrices, and takes the vectors into their new bases.
  void reduce();

  // After that, a lane's matrix, with its vectors as the columns of `basis`.
  Tridiagonal reduced(Index lane, Index order);

  // After that, each vector x becomes x inv((1 - a) A + a I) in its first basis, for the lane's
  // matrix A and amount a. That must be positive definite.
  void solve(simd::Vec<double> amounts);

 private:
  void reflect_vectors(Index k);

  const Index n_;
  Vector triangles_;  // the rows one after another; reflection k takes the place of row k
  Matrix vectors_;
  Matrix diagonal_, off_diagonal_, taus_;  // a row for each of the matrices' rows
};

}  // namespace fisherlda
