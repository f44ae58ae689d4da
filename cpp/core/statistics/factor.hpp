// Rows Z whose products Z'Z make a scatter. They are applied without being formed.
#pragma once

#include "core/statistics/sparse_factor.hpp"

namespace fisherlda {

// Z is rows() x d. Its top is diag(roots) F for dense rows F, and below that are any sparse rows,
// times `sparse_root`.
struct Factor {
  SharedMatrix storage;
  Span span;  // F is these rows of the storage
  Vector roots;
  std::shared_ptr<const SparseFactor> sparse;
  double sparse_root = 1;

  Index rows() const { return span.size() + (sparse ? sparse->rows() : 0); }
  auto unweighted() const { return storage->middleRows(span.begin, span.size()); }

  Matrix reduce(MatrixIn x) const;                       // x Z'
  Matrix expand(Matrix y) const;                         // y Z
  Matrix products(const Vector& inverse_std) const;      // Z diag(inverse_std)^2 Z'
  double squared_norm(const Vector& inverse_std) const;  // of that, where there are sparse rows
  Matrix cross_product() const;                          // Z'Z
  Matrix dense() const;                                  // Z

  // The map from y to products(inverse_std) y, for columns y in the range of Z, without forming
  // that matrix. The factor must outlive it.
  LinearMap row_map(const Vector& inverse_std) const;
};

// Rows G with G'G = F'F, no more than its rank, which are the same for every such F.
Matrix canonical_rows(MatrixIn f);

}  // namespace fisherlda
