// Sparse rows less their class means. Centring would fill them, so it is kept implicit.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

struct Compressed {
  Indices starts = {0};
  std::vector<std::int32_t> places;  // ascending in each row
  std::vector<double> values;

  Index rows() const { return Index(starts.size()) - 1; }
};

// Rows of one class as they came, with the mean that they scatter about.
struct SparseGroup {
  struct Rows {
    Compressed cells;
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

// Z = A - diag(roots) offsets[class]. It works on columns, padded to whole vectors, because a
// stored cell then meets one contiguous row of them.
class SparseFactor {
 public:
  SparseFactor(std::vector<SparseGroup> groups, Index features);

  Index rows() const { return by_row_.rows(); }

  Matrix times(const Matrix& x) const;               // Z x
  Matrix transposed_times(const Matrix& y) const;    // Z'y
  Matrix row_products(const Vector& squares) const;  // Z diag(squares) Z'
  Matrix column_products() const;                    // Z'Z
  double squared_norm(const Vector& squares) const;  // of Z diag(squares) Z'
  Matrix dense() const;                              // Z

 private:
  Vector add_class(const std::vector<SparseGroup>& groups, Label k);  // returns its offset
  Matrix class_sums() const;

  Compressed by_row_, by_column_;
  std::vector<double> roots_;
  std::vector<Label> classes_;
  Matrix offsets_;  // one column to a class
};

}  // namespace fisherlda
