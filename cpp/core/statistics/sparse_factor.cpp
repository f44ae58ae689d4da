#include "core/statistics/sparse_factor.hpp"

#include <map>
#include <numeric>

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/sparse_product.hpp"

namespace fisherlda {
namespace {

// Calls task(span) over the rows, in pieces with about as many cells each.
template <class Task>
void by_cells(const Compressed& m, Index cost, const Task& task) {
  const Index total = m.starts.back() + m.rows(), step = ceil_div(1 << 18, cost);
  Indices cuts = {0};
  for (Index i = 0; i < m.rows(); ++i) {
    if (m.starts[i + 1] + i - m.starts[cuts.back()] - cuts.back() >= std::max(step, total / 256) ||
        i + 1 == m.rows())
      cuts.push_back(i + 1);
  }
  parallel_for(Index(cuts.size()) - 1, [&](Index p) { task(Span{cuts[p], cuts[p + 1]}); });
}

Compressed by_columns(const Compressed& m, Index width) {
  Compressed t{Indices(width + 1), std::vector<std::int32_t>(m.places.size()),
               std::vector<double>(m.places.size())};
  for (const Index j : m.places) ++t.starts[j + 1];
  std::partial_sum(t.starts.begin(), t.starts.end(), t.starts.begin());
  Indices next = t.starts;
  for (Index i = 0; i < m.rows(); ++i) {
    for (Index c = m.starts[i]; c < m.starts[i + 1]; ++c) {
      const Index to = next[m.places[c]]++;
      t.places[to] = std::int32_t(i);
      t.values[to] = m.values[c];
    }
  }
  return t;
}

// out += m x
void add_product(const Compressed& m, const Matrix& x, Matrix& out) {
  by_cells(m, x.cols(), [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Index first = m.starts[i];
      add_sparse_product(m.values.data() + first, m.places.data() + first, m.starts[i + 1] - first,
                         x, out.row(i).data());
    }
  });
}

// The lower triangle of m diag(scales) m', where t is m's transpose.
Matrix lower_products(const Compressed& m, const Compressed& t, const double* scales) {
  require_square_memory(2, m.rows());
  Matrix products = zeros(m.rows(), m.rows());
  by_cells(m, 64, [&](Span rows) {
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
  by_cells(m, 64, [&](Span rows) {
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

}  // namespace

SparseFactor::SparseFactor(std::vector<SparseGroup> groups, Index features) {
  // Groups that share a mean become one class, in the order of their first appearance.
  std::vector<std::vector<SparseGroup>> classes;
  std::map<const double*, std::size_t> places;
  std::size_t cells = 0;
  for (SparseGroup& group : groups) {
    const auto [place, is_new] =
        places.emplace(group.means->row(group.mean).data(), classes.size());
    if (is_new) classes.emplace_back();
    cells += group.rows->cells.values.size();
    classes[place->second].push_back(std::move(group));
  }
  by_row_.places.reserve(cells);
  by_row_.values.reserve(cells);
  Matrix offsets = uninitialized(Index(classes.size()), features);
  for (Index k = 0; k < offsets.rows(); ++k) offsets.row(k) = add_class(classes[k], Label(k));
  offsets_ = transposed(offsets, simd::padded(offsets.rows()));
  require(rows() < std::numeric_limits<std::int32_t>::max(), "There are too many sparse rows.");
  by_column_ = by_columns(by_row_, features);
}

// A column that is stored in every row of the class may be far from zero, so it is centred at once.
Vector SparseFactor::add_class(const std::vector<SparseGroup>& groups, Label k) {
  checkpoint();
  const auto mean = groups[0].means->row(groups[0].mean);
  Eigen::RowVectorXi stored = Eigen::RowVectorXi::Zero(mean.size());
  int rows = 0;
  for (const SparseGroup& group : groups) {
    rows += int(group.rows->cells.rows());
    for (const Index j : group.rows->cells.places) ++stored[j];
  }
  const Vector shift = (stored.array() == rows).select(mean, 0.0);
  for (const SparseGroup& group : groups) {
    const Compressed& x = group.rows->cells;
    by_row_.places.insert(by_row_.places.end(), x.places.begin(), x.places.end());
    for (Index i = 0; i < x.rows(); ++i) {
      const double root = std::sqrt(group.scale * group.rows->weights[i]);
      for (Index c = x.starts[i]; c < x.starts[i + 1]; ++c)
        by_row_.values.push_back(root * (x.values[c] - shift[x.places[c]]));
      by_row_.starts.push_back(Index(by_row_.values.size()));
      roots_.push_back(root);
      classes_.push_back(k);
    }
  }
  return mean - shift;
}

Matrix SparseFactor::times(const Matrix& x) const {
  // The depth is long and the result small, so the threads share the depth.
  const Index step = ceil_div(x.rows(), 8);
  std::vector<Matrix> parts(ceil_div(x.rows(), step), Matrix::Zero(offsets_.cols(), x.cols()));
  parallel_for(Index(parts.size()), [&](Index p) {
    const Span s = piece(p, step, x.rows());
    add_product_tn(parts[p], offsets_.middleRows(s.begin, s.size()),
                   x.middleRows(s.begin, s.size()));
  });
  for (std::size_t p = 1; p < parts.size(); ++p) parts[0] += parts[p];
  Matrix y = uninitialized(rows(), x.cols());
  parallel_rows(rows(), x.cols(), [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) y.row(i) = -roots_[i] * parts[0].row(classes_[i]);
  });
  add_product(by_row_, x, y);
  return y;
}

Matrix SparseFactor::transposed_times(const Matrix& y) const {
  Matrix sums = Matrix::Zero(offsets_.cols(), y.cols());
  for (Index i = 0; i < rows(); ++i) sums.row(classes_[i]) -= roots_[i] * y.row(i);
  Matrix x = product(offsets_, sums);
  add_product(by_column_, y, x);
  return x;
}

// With P = A D O' - diag(roots) (O D O')[class] / 2, it is A D A' less P[i, class j] roots[j] and
// the transpose of that.
Matrix SparseFactor::row_products(const Vector& squares) const {
  Matrix products = lower_products(by_row_, by_column_, squares.data());
  const Matrix scaled = squares.asDiagonal() * offsets_;
  Matrix p = times(scaled);
  add_product(by_row_, scaled, p);
  p /= 2;
  const Matrix across = transposed(p);
  parallel_rows(rows(), rows(), [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) {
      const double* const theirs = across.row(classes_[i]).data();
      for (Index j = 0; j <= i; ++j)
        products(i, j) -= p(i, classes_[j]) * roots_[j] + theirs[j] * roots_[i];
    }
  });
  return mirrored(std::move(products), rows());
}

// T = (the classes' sums of roots times A) - weights O / 2, so that Z'Z = A'A - O'T - T'O.
Matrix SparseFactor::class_sums() const {
  const Matrix offsets = transposed(offsets_);
  Matrix t = zeros(offsets.rows(), offsets.cols());
  Vector weights = Vector::Zero(offsets.rows());
  for (Index i = 0; i < rows(); ++i) {
    weights[classes_[i]] += roots_[i] * roots_[i];
    for (Index c = by_row_.starts[i]; c < by_row_.starts[i + 1]; ++c)
      t(classes_[i], by_row_.places[c]) += roots_[i] * by_row_.values[c];
  }
  t -= weights.asDiagonal() * offsets / 2;
  return t;
}

Matrix SparseFactor::column_products() const {
  Matrix products = lower_products(by_column_, by_row_, nullptr);
  const Matrix offsets = transposed(offsets_), t = class_sums();
  add_product_tn(products, offsets, t, -1);
  add_product_tn(products, t, offsets, -1);
  return mirrored(std::move(products), offsets.cols());
}

// That of Z'Z in the columns' units. A'A has the norm of A A', so the cheaper of them is taken.
double SparseFactor::squared_norm(const Vector& squares) const {
  const Vector ones = Vector::Ones(rows());
  const double uncentred = cost_of_products(by_row_) < cost_of_products(by_column_)
                               ? squared_products(by_column_, by_row_, ones, squares)
                               : squared_products(by_row_, by_column_, squares, ones);
  const Matrix o = transposed(offsets_), t = class_sums();
  const auto at_rows = [&](const Matrix& x) {
    Matrix y = zeros(rows(), x.rows());
    add_product(by_row_, transposed(Matrix(x * squares.asDiagonal())), y);
    return y;
  };
  const Matrix mixed = product_nt(Matrix(o * squares.asDiagonal()), t);
  return uncentred - 4 * at_rows(o).cwiseProduct(at_rows(t)).sum() +
         2 * gram(o, squares.data()).cwiseProduct(gram(t, squares.data())).sum() +
         2 * mixed.cwiseProduct(mixed.transpose()).sum();
}

Matrix SparseFactor::dense() const {
  require_memory(4, rows(), offsets_.rows(), "The centred rows of sparse data",
                 "Reduce the number of features first, for example with TruncatedSVD.");
  const Matrix offsets = transposed(offsets_);
  Matrix z = uninitialized(rows(), offsets.cols());
  parallel_rows(rows(), z.cols(), [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) {
      z.row(i) = -roots_[i] * offsets.row(classes_[i]);
      for (Index c = by_row_.starts[i]; c < by_row_.starts[i + 1]; ++c)
        z(i, by_row_.places[c]) += by_row_.values[c];
    }
  });
  return z;
}

std::vector<SparseGroup> restricted_groups(std::vector<SparseGroup> groups, const Indices& columns,
                                           Index features) {
  std::vector<std::int32_t> places(groups.empty() ? 0 : features, -1);
  for (std::size_t j = 0; j < columns.size() && !groups.empty(); ++j)
    places[columns[j]] = std::int32_t(j);
  std::vector<std::pair<std::int32_t, double>> row;
  for (SparseGroup& group : groups) {
    const Compressed& all = group.rows->cells;
    SparseGroup::Rows kept{{}, group.rows->weights};
    for (Index i = 0; i < all.rows(); ++i) {
      row.clear();
      for (Index c = all.starts[i]; c < all.starts[i + 1]; ++c) {
        if (places[all.places[c]] >= 0) row.emplace_back(places[all.places[c]], all.values[c]);
      }
      std::sort(row.begin(), row.end());
      for (const auto& [place, value] : row)
        kept.cells.places.push_back(place), kept.cells.values.push_back(value);
      kept.cells.starts.push_back(Index(kept.cells.values.size()));
    }
    group.rows = std::make_shared<const SparseGroup::Rows>(std::move(kept));
    group.means = share(columns_of(group.means->row(group.mean), columns));
    group.mean = 0;
  }
  return groups;
}

}  // namespace fisherlda
