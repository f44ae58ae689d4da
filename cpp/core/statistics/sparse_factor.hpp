// Sparse rows less their class means. Centring would fill them, so it is kept implicit.
#pragma once

#include "core/machine/lazy.hpp"
#include "core/rows/compressed.hpp"

namespace fisherlda {

// Some uncentred rows of one class. Several groups may point to one row of `means`, which must then
// be the mean of all their rows together.
struct SparseGroup {
  struct Rows {
    Compressed cells;  // their places ascend
    Vector weights;
  };

  std::shared_ptr<const Rows> rows;
  double scale;  // of the weights
  Index owner;   // the class, or -1 if that has gone
  SharedMatrix means;
  Index mean;  // which row of those
};

// With only these of so many columns, in this order.
std::vector<SparseGroup> restricted_groups(std::vector<SparseGroup> groups, const Indices& columns,
                                           Index features);

// Sets `out` to a matrix times the columns x, whose rows are whole vectors.
using LinearMap = std::function<void(const Matrix& x, Matrix& out)>;

// Z = P A, for the rows A times the roots of their weights, and the projection P that takes each
// class's mean out. It works on columns, padded to whole vectors, because a stored cell then meets
// one contiguous row of them.
class SparseFactor {
 public:
  SparseFactor(std::vector<SparseGroup> groups, Index features);

  Index rows() const { return by_row_.rows(); }

  Matrix times(const Matrix& x) const;               // Z x
  Matrix transposed_times(Matrix y) const;           // Z'y
  Matrix row_products(const Vector& squares) const;  // Z diag(squares) Z'
  Matrix column_products() const;                    // Z'Z
  double squared_norm(const Vector& squares) const;  // of Z diag(squares) Z'
  Matrix dense() const;                              // Z

  // Z diag(squares) Z', for many products with columns that are in the range of Z. It keeps working
  // memory, so threads may not share it, and this factor must outlive it.
  LinearMap row_map(const Vector& squares) const;
  // Likewise, a preconditioner for I + Z diag(squares) Z'.
  LinearMap preconditioner(const Vector& squares) const;

 private:
  // The columns that have several cells, the longest first. A column of one cell adds only to the
  // diagonal of the rows' products, and most words of a text are that rare.
  struct SharedColumns {
    Indices columns;
    Compressed by_row, by_column;
  };

  SharedColumns shared_columns() const;
  // y becomes P (y + diag(diagonal) added), or without those P y.
  void centre(Matrix& y, const double* diagonal = nullptr, const Matrix* added = nullptr) const;
  Matrix class_means() const;  // O, for which Z = A - diag(roots) O[class]

  Compressed by_row_, by_column_;
  std::vector<double> roots_;
  std::vector<Label> classes_;
  Vector weights_;            // of each class
  std::vector<Span> pieces_;  // of the rows, each within a class
  Lazy<SharedColumns> shared_{nullptr};
};

}  // namespace fisherlda
