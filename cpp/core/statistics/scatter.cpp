#include "core/statistics/scatter.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Adding rows to a matrix costs a pass over it, however few they are, so this many wait.
Index most_waiting_rows(Index d) { return std::min<Index>(d / 8, 128); }

}  // namespace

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

Scatter Scatter::of_groups(std::vector<SparseGroup> groups, Vector diagonal) {
  Scatter s;
  s.diagonal_ = std::move(diagonal);
  s.set_groups(std::move(groups));
  return sum({s});
}

void Scatter::set_groups(std::vector<SparseGroup> groups) {
  groups_ = std::move(groups);
  groups_scale_ = 1;
  sparse_ = {};
  if (groups_.empty()) return;
  sparse_ = decltype(sparse_)([groups = groups_, d = features()] {
    return std::make_shared<const SparseFactor>(groups, d);
  });
}

bool Scatter::holds_all_rows(double weight) const {
  constexpr double kRounding = 1e-9;
  double held = 0;
  for (const SparseGroup& group : groups_)
    held += group.owner < 0 ? kInfinity : group.scale * group.rows->weights.sum();
  return !matrix_ && blocks_.empty() &&
         std::abs(held * groups_scale_ - weight) <= kRounding * weight;
}

Scatter Scatter::recentred(const Scatter& a, const Scatter& b, const SharedMatrix& means,
                           const Vector& gained) {
  std::vector<SparseGroup> groups;
  for (const Scatter* const side : {&a, &b}) {
    for (const SparseGroup& g : side->groups_)
      groups.push_back({g.rows, g.scale * side->groups_scale_, g.owner, means, g.owner});
  }
  return of_groups(std::move(groups), a.diagonal_ + b.diagonal_ + gained);
}

Scatter Scatter::relabelled(const std::vector<Label>& positions) const {
  Scatter s = *this;
  for (SparseGroup& group : s.groups_) group.owner = group.owner < 0 ? -1 : positions[group.owner];
  return s;
}

Scatter Scatter::sum(const std::vector<Scatter>& terms) {
  const Index d = terms[0].features();
  Scatter total(d);
  std::vector<const Scatter*> squares;
  std::vector<SparseGroup> groups;
  for (const Scatter& term : terms) {
    total.diagonal_ += term.diagonal_;
    total.blocks_.insert(total.blocks_.end(), term.blocks_.begin(), term.blocks_.end());
    if (term.matrix_) squares.push_back(&term);
    for (const SparseGroup& group : term.groups_) {
      groups.push_back(group);
      groups.back().scale *= term.groups_scale_;
    }
  }
  total.set_groups(std::move(groups));
  require(std::isfinite(total.diagonal_.sum()),
          "The scatter overflows float64. Rescale the columns of X.");
  // The memory of the factor, in doubles. A sparse cell is kept three times, each with a 32-bit
  // index.
  double numbers = 4.5 * double(total.sparse_cells());
  for (const Block& block : total.blocks_) numbers += double(block.span.size() * d);
  if (squares.empty() && numbers < double(d) * double(d)) return total;
  if (squares.size() == 1 && total.factor_rows() <= most_waiting_rows(d)) {
    total.matrix_ = squares[0]->matrix_;
    total.scale_ = squares[0]->scale_;
    return total;
  }
  require_square_memory(2, d);
  Matrix m = total.blocks_as_factor().cross_product();
  parallel_rows(d, d * Index(squares.size()), [&](Span s) {
    for (const Scatter* const term : squares) {
      m.middleRows(s.begin, s.size()) +=
          term->scale_ * term->matrix_->middleRows(s.begin, s.size());
    }
  });
  // Sparse rows' products are centred by subtraction. The known diagonal has lost no digits to
  // that.
  if (total.is_sparse()) m.diagonal() = total.diagonal_.transpose();
  return of_matrix(std::move(m));
}

Scatter Scatter::scaled(double factor) const {
  if (factor == 0) return Scatter(features());
  Scatter s = *this;
  s.scale_ *= factor;
  s.groups_scale_ *= factor;
  s.diagonal_ *= factor;
  for (Block& block : s.blocks_) block.weight *= factor;
  return s;
}

Scatter Scatter::restricted(const Indices& columns) const {
  Scatter s = *this;
  s.diagonal_ = columns_of(diagonal_, columns);
  if (matrix_) s.matrix_ = share(Matrix((*matrix_)(columns, columns)));
  for (Block& block : s.blocks_) {
    block.storage =
        share(columns_of(block.storage->middleRows(block.span.begin, block.span.size()), columns));
    block.span = {0, block.span.size()};
  }
  s.groups_ = restricted_groups(groups_, columns, features());
  return sum({s});
}

Index Scatter::factor_rows() const {
  Index rows = 0;
  for (const Block& block : blocks_) rows += block.span.size();
  for (const SparseGroup& group : groups_) rows += group.rows->cells.rows();
  return rows;
}

Index Scatter::sparse_cells() const {
  Index cells = 0;
  for (const SparseGroup& group : groups_) cells += group.rows->cells.cells();
  return cells;
}

Index Scatter::smaller_order() const {
  return matrix_ ? features() : std::min(factor_rows(), features());
}

// A stored cell's multiplication takes as long as a dozen dense ones.
double Scatter::product_cost() const {
  const double d = double(features());
  double cost = 24 * double(sparse_cells()) + (matrix_ ? d * d : 0);
  for (const Block& block : blocks_) cost += 2 * double(block.span.size()) * d;
  return cost;
}

Factor Scatter::blocks_as_factor() const {
  Index count = 0;
  for (const Block& block : blocks_) count += block.span.size();
  Factor f{
      nullptr, {0, count}, Vector(count), sparse_ ? *sparse_ : nullptr, std::sqrt(groups_scale_)};
  std::vector<const double*> rows;
  bool adjacent = !blocks_.empty();
  for (const Block& block : blocks_) {
    adjacent &= block.storage == blocks_[0].storage &&
                block.span.begin == blocks_[0].span.begin + Index(rows.size());
    f.roots.segment(Index(rows.size()), block.span.size()).setConstant(std::sqrt(block.weight));
    for (Index i = block.span.begin; i < block.span.end; ++i)
      rows.push_back(block.storage->row(i).data());
  }
  if (adjacent) {
    f.storage = blocks_[0].storage;
    f.span = {blocks_[0].span.begin, blocks_.back().span.end};
    return f;
  }
  Matrix stack = uninitialized(count, features());
  parallel_rows(count, features(), [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) std::copy_n(rows[i], features(), stack.row(i).data());
  });
  f.storage = share(std::move(stack));
  return f;
}

std::optional<Factor> Scatter::factor() const {
  if (smaller_order() == features()) return std::nullopt;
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

Matrix Scatter::dense(const Vector& inverse_std) const {
  require_square_memory(2, features());
  if (factor_rows() == 0)
    return matrix_ ? rescaled(*matrix_, inverse_std, scale_) : zeros(features(), features());
  Matrix m = blocks_as_factor().cross_product();
  parallel_rows(features(), features(), [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (matrix_) m.row(i) += scale_ * matrix_->row(i);
      m(i, i) = diagonal_[i];
      m.row(i) = inverse_std[i] * m.row(i).cwiseProduct(inverse_std);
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

Matrix Scatter::times_columns(const Matrix& x) const {
  if (!is_sparse() || matrix_ || !blocks_.empty()) return transposed(times(transposed(x)));
  Matrix y = (*sparse_)->times(x);
  y *= groups_scale_;
  return (*sparse_)->transposed_times(std::move(y));
}

Matrix Scatter::forms(MatrixIn x) const {
  Matrix products = gram(blocks_as_factor().reduce(x));
  if (matrix_) products += scale_ * product_nt(product(x, *matrix_), x);
  return products;
}

Matrix Scatter::columns(const Indices& chosen) const {
  Matrix picks = zeros(Index(chosen.size()), features());
  for (Index i = 0; i < picks.rows(); ++i) picks(i, chosen[i]) = 1;
  if (!matrix_) return times(picks);
  const Factor f = blocks_as_factor();
  return f.expand(f.reduce(picks)) + scale_ * (*matrix_)(chosen, Eigen::placeholders::all);
}

Matrix Scatter::smaller_square(const Vector& inverse_std) const {
  const std::optional<Factor> z = factor();
  return z ? z->products(inverse_std) : dense(inverse_std);
}

double Scatter::squared_norm(const Vector& inverse_std) const {
  constexpr Index kSmallSquare = 512;
  if (!is_sparse() || matrix_ || smaller_order() <= kSmallSquare)
    return smaller_square(inverse_std).squaredNorm();
  return blocks_as_factor().squared_norm(inverse_std);
}

Matrix Scatter::stored() const {
  const std::optional<Factor> z = factor();
  return z ? canonical_rows(z->dense()) : dense();
}

Scatter Scatter::restored(Matrix stored) {
  require(stored.rows() <= stored.cols(), "A stored scatter has too many rows.");
  return stored.rows() == stored.cols() ? of_matrix(std::move(stored)) : of_rows(std::move(stored));
}

}  // namespace fisherlda
