#include "core/statistics/scatter.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/probes.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Adding rows to a matrix costs a pass over it, however few they are, so this many wait.
Index most_waiting_rows(Index d) { return std::min<Index>(d / 8, 128); }

// A factor's direction that is shorter than this share of the whole is the rounding of the others.
constexpr double kNoDirection = 1e-13;

}  // namespace

Matrix Factor::reduce(MatrixIn x) const {
  Matrix y = product_nt(x, unweighted());
  y.array().rowwise() *= roots.array();
  return y;
}

Matrix Factor::expand(Matrix y) const {
  y.array().rowwise() *= roots.array();
  return product(y, unweighted());
}

Matrix Factor::products(const Vector& units) const {
  const Vector squares = units.cwiseAbs2();
  return rescaled(gram(unweighted(), squares.data()), roots);
}

Scatter Scatter::of_matrix(Matrix m) {
  Scatter s;
  s.diagonal_ = m.diagonal().transpose();
  s.matrix_ = share(std::move(m));
  return s;
}

Scatter Scatter::of_rows(SharedMatrix storage, Span rows) {
  Scatter s(storage->cols());
  parallel_rows(s.features(), rows.size() / 4, [&](Span columns) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      s.diagonal_.segment(columns.begin, columns.size()) +=
          storage->row(i).segment(columns.begin, columns.size()).cwiseAbs2();
    }
  });
  if (rows.size() > 0) s.blocks_.push_back({std::move(storage), rows, 1});
  return s;
}

Scatter Scatter::of_rows(Matrix rows) {
  const Span all{0, rows.rows()};
  return of_rows(share(std::move(rows)), all);
}

Scatter Scatter::sum(const std::vector<Scatter>& terms) {
  const Index d = terms[0].features();
  Scatter total(d);
  std::vector<const Scatter*> squares;
  for (const Scatter& term : terms) {
    total.diagonal_ += term.diagonal_;
    total.blocks_.insert(total.blocks_.end(), term.blocks_.begin(), term.blocks_.end());
    if (term.matrix_) squares.push_back(&term);
  }
  require(std::isfinite(total.diagonal_.sum()),
          "The scatter overflows float64. Rescale the columns of X.");
  const Index rows = total.block_rows();
  if (squares.empty() && rows < d) return total;
  if (squares.size() == 1 && rows <= most_waiting_rows(d)) {
    total.matrix_ = squares[0]->matrix_;
    total.scale_ = squares[0]->scale_;
    return total;
  }
  require_square_memory(2, d);
  const Factor f = total.blocks_as_factor();
  Matrix m = cross_product(f.unweighted(), Vector(f.roots.cwiseAbs2()).data());
  parallel_rows(d, d * Index(squares.size()), [&](Span s) {
    for (const Scatter* const term : squares) {
      m.middleRows(s.begin, s.size()) +=
          term->scale_ * term->matrix_->middleRows(s.begin, s.size());
    }
  });
  return of_matrix(std::move(m));
}

Scatter Scatter::scaled(double factor) const {
  if (factor == 0) return Scatter(features());
  Scatter s = *this;
  s.scale_ *= factor;
  s.diagonal_ *= factor;
  for (Block& block : s.blocks_) block.weight *= factor;
  return s;
}

Index Scatter::block_rows() const {
  Index rows = 0;
  for (const Block& block : blocks_) rows += block.span.size();
  return rows;
}

Factor Scatter::blocks_as_factor() const {
  Factor f{nullptr, {0, block_rows()}, Vector(block_rows())};
  std::vector<const double*> rows;
  bool adjacent = !blocks_.empty();
  for (const Block& block : blocks_) {
    adjacent &= block.storage == blocks_[0].storage &&
                block.span.begin == blocks_[0].span.begin + Index(rows.size());
    f.roots.segment(Index(rows.size()), block.span.size()).setConstant(std::sqrt(block.weight));
    for (Index i = block.span.begin; i < block.span.end; ++i)
      rows.push_back(block.storage->row(i).data());
  }
  if (adjacent)
    return {blocks_[0].storage, {blocks_[0].span.begin, blocks_.back().span.end}, f.roots};
  Matrix stack = uninitialized(f.rows(), features());
  parallel_rows(f.rows(), features(), [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) std::copy_n(rows[i], features(), stack.row(i).data());
  });
  f.storage = share(std::move(stack));
  return f;
}

std::optional<Factor> Scatter::factor() const {
  if (matrix_) return std::nullopt;
  return blocks_as_factor();
}

Scatter Scatter::gathered() const {
  if (blocks_.size() < 2) return *this;
  const Factor f = blocks_as_factor();
  Scatter s = *this;
  Index first = f.span.begin;
  for (Block& block : s.blocks_) {
    block = {f.storage, {first, first + block.span.size()}, block.weight};
    first = block.span.end;
  }
  return s;
}

Matrix Scatter::dense() const { return dense(Vector::Ones(features())); }

Matrix Scatter::dense(const Vector& units) const {
  require_square_memory(2, features());
  if (blocks_.empty())
    return matrix_ ? rescaled(*matrix_, units, scale_) : zeros(features(), features());
  const Factor f = blocks_as_factor();
  Matrix m = cross_product(f.unweighted(), Vector(f.roots.cwiseAbs2()).data());
  parallel_rows(features(), features(), [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (matrix_) m.row(i) += scale_ * matrix_->row(i);
      m.row(i) = units[i] * m.row(i).cwiseProduct(units);
    }
  });
  return m;
}

Matrix Scatter::times(MatrixIn x) const {
  const Factor f = blocks_as_factor();
  Matrix result = f.expand(f.reduce(x));
  if (matrix_) result += scale_ * product(x, *matrix_);
  return result;
}

Matrix Scatter::columns(const Indices& chosen) const {
  const auto all = Eigen::placeholders::all;
  const Factor f = blocks_as_factor();
  Matrix result = f.expand(f.unweighted()(all, chosen).transpose() * f.roots.asDiagonal());
  if (matrix_) result += scale_ * (*matrix_)(chosen, all);
  return result;
}

Matrix Scatter::smaller_square(const Vector& units) const {
  return matrix_ ? dense(units) : blocks_as_factor().products(units);
}

Matrix Scatter::stored() const {
  if (matrix_) return dense();
  const Factor f = blocks_as_factor();
  return canonical_rows(Matrix(f.roots.asDiagonal() * f.unweighted()));
}

Scatter Scatter::restored(Matrix stored) {
  require(stored.rows() <= stored.cols(), "A stored scatter has too many rows.");
  return stored.rows() == stored.cols() ? of_matrix(std::move(stored)) : of_rows(std::move(stored));
}

// Any two factors differ by a rotation, O F. So do their products with fixed probes, and the Q of a
// QR decomposition of those undoes it.
Matrix canonical_rows(MatrixIn f) {
  constexpr Index kSpareProbes = 8, kProbesAtOnce = 96;
  const Index d = f.cols(), count = f.rows() + kSpareProbes;
  Vector squares = Vector::Zero(d);
  for (Index i = 0; i < f.rows(); ++i) squares += f.row(i).cwiseAbs2();
  const Vector units = (squares.array() > 0).select(squares.array().rsqrt(), 0.0);
  Matrix sketch = uninitialized(count, f.rows());
  for (Index b = 0; b * kProbesAtOnce < count; ++b) {
    const Span rows = piece(b, kProbesAtOnce, count);
    sketch.middleRows(rows.begin, rows.size()) =
        product_nt(Matrix(probes(rows, d) * units.asDiagonal()), f);
  }
  return product(orthonormal_in_order(std::move(sketch), kNoDirection * std::sqrt(double(d))), f);
}

}  // namespace fisherlda
