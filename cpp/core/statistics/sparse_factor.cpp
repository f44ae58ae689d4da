#include "core/statistics/sparse_factor.hpp"

#include <map>

#include "core/algebra/cholesky.hpp"
#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/prefetch.hpp"

namespace fisherlda {
namespace {

// The lower triangle of m diag(scales) m', where t is m's transpose.
Matrix lower_products(const Compressed& m, const Compressed& t, const double* scales) {
  require_square_memory(2, m.rows());
  Matrix products = zeros(m.rows(), m.rows());
  m.by_cells(256, [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      double* const row = products.row(i).data();
      for (Index c = m.starts[i]; c < m.starts[i + 1]; ++c) {
        const Index j = m.places[c],
                    soon = t.starts[m.places[std::min(c + 4, m.starts[i + 1] - 1)]];
        prefetch(t.places.data() + soon);
        prefetch_run(t.values.data() + soon, 0, 2 * kCacheLine);
        const double value = scales ? m.values[c] * scales[j] : m.values[c];
        for (Index e = t.starts[j], end = t.starts[j + 1]; e < end && t.places[e] <= i; ++e)
          row[t.places[e]] += value * t.values[e];
      }
    }
  });
  return products;
}

// The multiplications in t't.
double cost_of_products(const Compressed& t) {
  double cost = 0;
  for (Index j = 0; j < t.rows(); ++j) cost += std::pow(double(t.starts[j + 1] - t.starts[j]), 2);
  return cost;
}

// The sum of outer[i] outer[j] P(i, j)^2 for P = m diag(inner) m', which is formed a row at a time.
double squared_products(const Compressed& m, const Compressed& t, const Vector& inner,
                        const Vector& outer) {
  Vector sums(m.rows());
  m.by_cells(256, [&](Span rows) {
    Vector row = Vector::Zero(rows.end);
    for (Index i = rows.begin; i < rows.end; ++i) {
      const auto for_terms = [&](const auto& visit) {
        for (Index c = m.starts[i]; c < m.starts[i + 1]; ++c) {
          const Index j = m.places[c];
          const double value = m.values[c] * inner[j];
          for (Index e = t.starts[j]; e < t.starts[j + 1] && t.places[e] <= i; ++e)
            visit(t.places[e], value * t.values[e]);
        }
      };
      for_terms([&](Index k, double term) { row[k] += term; });
      double sum = -(outer[i] * row[i]) * row[i];  // the diagonal counts once, and the rest twice
      for_terms([&](Index k, double) {
        sum += 2 * (outer[k] * row[k]) * row[k];
        row[k] = 0;
      });
      sums[i] = outer[i] * sum;
    }
  });
  return sums.sum();
}

// The columns that are stored in every row of a class's groups. They may be far from zero.
Indices full_columns(const std::vector<SparseGroup>& groups) {
  const Compressed& first = groups[0].rows->cells;
  Indices full(first.places.data(), first.places.data() + first.size(0));
  for (const SparseGroup& group : groups) {
    const Compressed& x = group.rows->cells;
    for (Index i = 0; i < x.rows() && !full.empty(); ++i) {
      const std::int32_t* const own = x.places.data() + x.starts[i];
      const auto is_absent = [&](Index j) { return !std::binary_search(own, own + x.size(i), j); };
      full.erase(std::remove_if(full.begin(), full.end(), is_absent), full.end());
    }
  }
  return full;
}

}  // namespace

SparseFactor::SparseFactor(std::vector<SparseGroup> groups, Index features) {
  // Groups that share a mean become one class, in the order of their first appearance.
  std::vector<std::vector<SparseGroup>> classes;
  std::map<const double*, std::size_t> numbers;
  for (SparseGroup& group : groups) {
    const auto [number, is_new] =
        numbers.emplace(group.means->row(group.mean).data(), classes.size());
    if (is_new) classes.emplace_back();
    classes[number->second].push_back(std::move(group));
  }

  constexpr Index kPieceRows = 512;
  std::vector<std::pair<const SparseGroup*, Index>> sources;
  std::vector<Indices> full;
  weights_ = Vector::Zero(Index(classes.size()));
  for (Label k = 0; k < weights_.size(); ++k) {
    checkpoint();
    const Index first = Index(sources.size());
    for (const SparseGroup& group : classes[k]) {
      for (Index i = 0; i < group.rows->cells.rows(); ++i) {
        sources.emplace_back(&group, i);
        roots_.push_back(std::sqrt(group.scale * group.rows->weights[i]));
        weights_[k] += roots_.back() * roots_.back();
      }
    }
    classes_.resize(sources.size(), k);
    for (Index i = first, end = Index(sources.size()); i < end; i += kPieceRows)
      pieces_.push_back({i, std::min(i + kPieceRows, end)});
    full.push_back(full_columns(classes[k]));
  }
  require(sources.size() < std::numeric_limits<std::int32_t>::max(),
          "There are too many sparse rows.");

  // The full columns are centred at once, so that P cancels no digits.
  const auto size = [&](Index i) { return sources[i].first->rows->cells.size(sources[i].second); };
  const auto fill = [&](Index i, std::int32_t* places, double* values) {
    const auto [group, row] = sources[i];
    const Compressed& x = group->rows->cells;
    auto next_full = full[classes_[i]].begin();
    for (Index c = x.starts[row]; c < x.starts[row + 1]; ++c) {
      const bool is_full = next_full != full[classes_[i]].end() && *next_full == x.places[c];
      const double shift = is_full ? (*group->means)(group->mean, *next_full++) : 0;
      *places++ = x.places[c];
      *values++ = roots_[i] * (x.values[c] - shift);
    }
  };
  by_row_ = Compressed::of(Index(sources.size()), 4, size, fill);
  by_column_ = by_row_.transposed(features);
}

void SparseFactor::centre(Matrix& y, const double* diagonal, const Matrix* added) const {
  using namespace simd;
  const Index count = Index(pieces_.size()), width = y.cols();
  const auto by_pieces = [&](const auto& task) {
    parallel_rows(count, 8 * y.size() / count, [&](Span some) {
      for (Index p = some.begin; p < some.end; ++p) task(p, pieces_[p]);
    });
  };
  Matrix sums(count, width), means = Matrix::Zero(weights_.size(), width);
  by_pieces([&](Index p, Span rows) {
    Vector own = Vector::Zero(width);
    double* const sum = own.data();
    for (Index i = rows.begin; i < rows.end; ++i) {
      double* const row = &y(i, 0);
      const double* const more = added ? &added->coeffRef(i, 0) : row;
      const double root = roots_[i], factor = added ? diagonal[i] : 0;
      for (Index j = 0; j < width; j += kW) {
        const Vec<double> value = load(row + j) + factor * load(more + j);
        store(row + j, value);
        store(sum + j, load(sum + j) + root * value);
      }
    }
    sums.row(p) = own;
  });
  for (Index p = 0; p < count; ++p) {
    const Label k = classes_[pieces_[p].begin];
    if (weights_[k] > 0) means.row(k) += sums.row(p) / weights_[k];
  }
  by_pieces([&](Index, Span rows) {
    const double* const mean = &means(classes_[rows.begin], 0);
    for (Index i = rows.begin; i < rows.end; ++i) {
      double* const row = &y(i, 0);
      const double root = roots_[i];
      for (Index j = 0; j < width; j += kW) store(row + j, load(row + j) - root * load(mean + j));
    }
  });
}

Matrix SparseFactor::times(const Matrix& x) const {
  Matrix y = by_row_.times(x);
  centre(y);
  return y;
}

Matrix SparseFactor::transposed_times(Matrix y) const {
  centre(y);
  return by_column_.times(y);
}

// Columns of one length lie together, so that the processor foresees where each ends.
SparseFactor::SharedColumns SparseFactor::shared_columns() const {
  constexpr Index kLongest = 64;
  std::vector<Indices> by_length(kLongest + 1);
  for (Index j = 0; j < by_column_.rows(); ++j) {
    if (by_column_.size(j) > 1) by_length[std::min(by_column_.size(j), kLongest)].push_back(j);
  }
  Indices columns;
  for (Index length = kLongest; length > 1; --length)
    columns.insert(columns.end(), by_length[length].begin(), by_length[length].end());
  Compressed by_column = by_column_.chosen_rows(columns);
  return {std::move(columns), by_column.transposed(rows()), std::move(by_column)};
}

LinearMap SparseFactor::row_map(const Vector& squares) const {
  const SharedColumns& shared = shared_.or_made_by([&] { return shared_columns(); });
  Vector diagonal = Vector::Zero(rows());
  for (Index j = 0; j < by_column_.rows(); ++j) {
    const Index c = by_column_.starts[j];
    if (by_column_.size(j) == 1)
      diagonal[by_column_.places[c]] += squares[j] * by_column_.values[c] * by_column_.values[c];
  }
  return [this, &shared, diagonal, scales = columns_of(squares, shared.columns),
          by_columns = Matrix()](const Matrix& y, Matrix& out) mutable {
    shared.by_column.multiply(y, by_columns, scales.data());
    shared.by_row.multiply(by_columns, out);
    centre(out, diagonal.data(), &y);
  };
}

// The heaviest columns F, as the commonest words are, make the large eigenvalues. They are taken
// whole, and the others by their diagonal D alone, with the identity. For E = inv(D) F,
//
//     inv(D + F F') = inv(D) - E inv(I + E'D E) E'
LinearMap SparseFactor::preconditioner(const Vector& squares) const {
  constexpr Index kMostHeavy = 600;
  const Index d = by_column_.rows();
  const Index count = std::min({Index(std::sqrt(double(by_row_.cells())) / 2) + 1, kMostHeavy, d});
  Vector sizes(d), light = squares, diagonal(rows());
  by_column_.by_cells(2, [&](Span some) {
    for (Index j = some.begin; j < some.end; ++j)
      sizes[j] = squares[j] *
                 by_column_.values.segment(by_column_.starts[j], by_column_.size(j)).square().sum();
  });
  Indices heavy = numbers_in({0, d});
  std::partial_sort(heavy.begin(), heavy.begin() + count, heavy.end(),
                    [&](Index a, Index b) { return sizes[a] > sizes[b]; });
  heavy.resize(count);
  light(heavy).setZero();
  by_row_.by_cells(2, [&](Span some) {
    for (Index i = some.begin; i < some.end; ++i) {
      double sum = 1;
      for (Index c = by_row_.starts[i]; c < by_row_.starts[i + 1]; ++c)
        sum += light[by_row_.places[c]] * by_row_.values[c] * by_row_.values[c];
      diagonal[i] = sum;
    }
  });

  Compressed by_column = by_column_.chosen_rows(heavy);
  for (Index j = 0; j < count; ++j) {
    const double root = std::sqrt(squares[heavy[j]]);
    for (Index c = by_column.starts[j]; c < by_column.starts[j + 1]; ++c)
      by_column.values[c] *= root / diagonal[by_column.places[c]];
  }
  Compressed by_row = by_column.transposed(rows());
  Matrix inner = mirrored(lower_products(by_column, by_row, diagonal.data()), count);
  inner.diagonal().array() += 1;
  const Cholesky factor(std::move(inner), 0, false);
  Matrix negated_inverse = -cross_product(factor.directions(identity(factor.rank())));
  return [this, by_row = std::move(by_row), by_column = std::move(by_column),
          negated_inverse = std::move(negated_inverse),
          inverses = Vector(diagonal.cwiseInverse())](const Matrix& y, Matrix& out) {
    by_row.multiply(product(negated_inverse, by_column.times(y)), out);
    centre(out, inverses.data(), &y);
  };
}

Matrix SparseFactor::class_means() const {
  Matrix means = zeros(weights_.size(), by_column_.rows());
  for (Index i = 0; i < rows(); ++i) {
    const double share = roots_[i] > 0 ? roots_[i] / weights_[classes_[i]] : 0;
    for (Index c = by_row_.starts[i]; c < by_row_.starts[i + 1]; ++c)
      means(classes_[i], by_row_.places[c]) += share * by_row_.values[c];
  }
  return means;
}

// With D = diag(squares), O the class means and H = (A + Z) D O' / 2 (rows x classes),
//
//     (Z D Z')[i, j] = (A D A')[i, j] - H[i, class of j] roots[j] - H[j, class of i] roots[i]
Matrix SparseFactor::row_products(const Vector& squares) const {
  Matrix products = lower_products(by_row_, by_column_, squares.data());
  const Matrix means = class_means() * squares.asDiagonal();
  Matrix h = by_row_.times(transposed(means, simd::padded(means.rows()))), centred = h;
  centre(centred);
  h = (h + centred) / 2;
  const Matrix across = transposed(h);
  parallel_rows(rows(), rows(), [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) {
      const double* const theirs = across.row(classes_[i]).data();
      for (Index j = 0; j <= i; ++j)
        products(i, j) -= h(i, classes_[j]) * roots_[j] + theirs[j] * roots_[i];
    }
  });
  return mirrored(std::move(products), rows());
}

Matrix SparseFactor::column_products() const {
  Matrix products = lower_products(by_column_, by_row_, nullptr);
  subtract_cross_product(products, class_means(), weights_.data());
  return mirrored(std::move(products), by_column_.rows());
}

// That of Z'Z = A'A - B'B in the columns' units, where B is O times the roots of the classes'
// weights. A'A has the norm of A A', so the cheaper of them is taken.
double SparseFactor::squared_norm(const Vector& squares) const {
  const Vector ones = Vector::Ones(rows());
  const double uncentred = cost_of_products(by_row_) < cost_of_products(by_column_)
                               ? squared_products(by_column_, by_row_, ones, squares)
                               : squared_products(by_row_, by_column_, squares, ones);
  const Matrix b = weights_.cwiseSqrt().asDiagonal() * class_means();
  const Matrix columns = transposed(Matrix(b * squares.asDiagonal()), simd::padded(b.rows()));
  return uncentred - 2 * by_row_.times(columns).squaredNorm() +
         gram(b, squares.data()).squaredNorm();
}

Matrix SparseFactor::dense() const {
  require_memory(4, rows(), by_column_.rows(), "The centred rows of sparse data",
                 "Reduce the number of features first, for example with TruncatedSVD.");
  const Matrix means = class_means();
  Matrix z = uninitialized(rows(), means.cols());
  parallel_rows(rows(), z.cols(), [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) {
      z.row(i) = -roots_[i] * means.row(classes_[i]);
      for (Index c = by_row_.starts[i]; c < by_row_.starts[i + 1]; ++c)
        z(i, by_row_.places[c]) += by_row_.values[c];
    }
  });
  return z;
}

std::vector<SparseGroup> restricted_groups(std::vector<SparseGroup> groups, const Indices& columns,
                                           Index features) {
  std::map<const double*, SharedMatrix> means;  // groups that share one must go on doing so
  for (SparseGroup& group : groups) {
    const Compressed& all = group.rows->cells;
    const SparseRows rows(all.values.data(), all.places.data(), all.starts.data(), all.rows(),
                          features, false);
    group.rows = std::make_shared<const SparseGroup::Rows>(
        SparseGroup::Rows{copy_cells(rows, columns), group.rows->weights});
    SharedMatrix& mean = means[group.means->row(group.mean).data()];
    if (!mean) mean = share(columns_of(group.means->row(group.mean), columns));
    group.means = mean;
    group.mean = 0;
  }
  return groups;
}

}  // namespace fisherlda
