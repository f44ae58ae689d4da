// A scatter matrix, in whichever form is smaller.
#pragma once

#include <optional>

#include "core/machine/lazy.hpp"
#include "core/statistics/factor.hpp"

namespace fisherlda {

// The variance, among d standardised columns, below which a scatter's rounding decides.
inline double rounding_variance(Index d) {
  return 16 * kEpsilon * double(std::min<Index>(d, 4096));
}

// A value that never changes, and whose copies share their numbers. It is a d x d matrix, or dense
// or sparse rows whose products make one, or the sum of a matrix and a few rows that wait to be
// added to it.
class Scatter {
 public:
  explicit Scatter(Index features = 0) : diagonal_(Vector::Zero(features)) {}
  static Scatter of_matrix(Matrix m);
  static Scatter of_rows(SharedMatrix storage, Span rows);
  static Scatter of_rows(Matrix rows);

  static Scatter of_groups(std::vector<SparseGroup> groups, Vector diagonal);

  // Whether the scatter is nothing but sparse rows, of this total weight.
  bool holds_all_rows(double weight) const;
  // The scatter of the rows of two such scatters together, about new class means (K x d). `gained`
  // is what moving to those means adds to the diagonal.
  static Scatter recentred(const Scatter& a, const Scatter& b, const SharedMatrix& means,
                           const Vector& gained);

  // With class k numbered positions[k], which is negative for one that has gone.
  Scatter relabelled(const std::vector<Label>& positions) const;

  // There must be a term.
  static Scatter sum(const std::vector<Scatter>& terms);
  Scatter scaled(double factor) const;

  // Of these columns alone, in this order.
  Scatter restricted(const Indices& columns) const;

  Index features() const { return diagonal_.size(); }
  const Vector& diagonal() const { return diagonal_; }

  // S, or diag(inverse_std) S diag(inverse_std).
  Matrix dense() const;
  Matrix dense(const Vector& inverse_std) const;

  Matrix times(MatrixIn x) const;               // x S
  Matrix times_columns(const Matrix& x) const;  // S x, for rows of whole vectors
  Matrix forms(MatrixIn x) const;               // x S x'
  Matrix columns(const Indices& chosen) const;  // those columns of S, one to a row

  // With D = diag(inverse_std): D S D (d x d), or where S = Z'Z has a factor of fewer rows, Z D D
  // Z'. Both have the same nonzero eigenvalues.
  Matrix smaller_square(const Vector& inverse_std) const;

  // The sum of the squared entries of that matrix, which a large sparse scatter never forms.
  double squared_norm(const Vector& inverse_std) const;

  // The order of that matrix, and the multiplications in a product of S with one vector.
  Index smaller_order() const;
  double product_cost() const;
  bool is_sparse() const { return !groups_.empty(); }
  Index sparse_cells() const;

  // Z with S = Z'Z; nothing if S is held as a matrix, or has d rows or more. Rows that lie in
  // several blocks are copied into one at each call. `gathered` returns the same scatter with that
  // copy made once.
  std::optional<Factor> factor() const;
  Scatter gathered() const;

  // The matrix, or a factor of fewer than d rows that depends on the scatter alone, so that the
  // training rows cannot be read back from it.
  Matrix stored() const;
  static Scatter restored(Matrix stored);

 private:
  struct Block {
    SharedMatrix storage;
    Span span;
    double weight;
  };

  Index factor_rows() const;
  void set_groups(std::vector<SparseGroup> groups);
  Factor blocks_as_factor() const;

  SharedMatrix matrix_;
  double scale_ = 1;  // of the matrix
  std::vector<Block> blocks_;
  std::vector<SparseGroup> groups_;
  double groups_scale_ = 1;
  Lazy<std::shared_ptr<const SparseFactor>> sparse_;  // of the groups, unscaled
  Vector diagonal_;
};

}  // namespace fisherlda
