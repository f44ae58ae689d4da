// A scatter matrix, in whichever form is smaller.
#pragma once

#include <optional>

#include "core/machine/types.hpp"

namespace fisherlda {

// Rows Z = diag(roots) F whose products Z'Z make a scatter. They are applied without being formed.
struct Factor {
  SharedMatrix storage;
  Span span;  // F is these rows of the storage
  Vector roots;

  Index rows() const { return span.size(); }
  auto unweighted() const { return storage->middleRows(span.begin, span.size()); }

  Matrix reduce(MatrixIn x) const;             // x Z'
  Matrix expand(Matrix y) const;               // y Z
  Matrix products(const Vector& units) const;  // Z diag(units)^2 Z'
};

// A value that never changes, and whose copies share their numbers. It is a d x d matrix, or rows
// whose products make one, or the sum of a matrix and a few rows that wait to be added to it.
class Scatter {
 public:
  explicit Scatter(Index features = 0) : diagonal_(Vector::Zero(features)) {}
  static Scatter of_matrix(Matrix m);
  static Scatter of_rows(SharedMatrix storage, Span rows);
  static Scatter of_rows(Matrix rows);

  // There must be a term.
  static Scatter sum(const std::vector<Scatter>& terms);
  Scatter scaled(double factor) const;

  Index features() const { return diagonal_.size(); }
  const Vector& diagonal() const { return diagonal_; }

  // S, or diag(units) S diag(units).
  Matrix dense() const;
  Matrix dense(const Vector& units) const;

  Matrix times(MatrixIn x) const;               // x S
  Matrix columns(const Indices& chosen) const;  // one to a row

  // The smaller of that scaled matrix and its factor's products, which have the same spectrum.
  Matrix smaller_square(const Vector& units) const;

  // Only if there are rows and no matrix. Rows that lie apart are copied; `gathered` does it once.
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

  Index block_rows() const;
  Factor blocks_as_factor() const;

  SharedMatrix matrix_;
  double scale_ = 1;  // of the matrix
  std::vector<Block> blocks_;
  Vector diagonal_;
};

// Rows G with G'G = F'F, no more than its rank, which are the same for every such F.
Matrix canonical_rows(MatrixIn f);

}  // namespace fisherlda
