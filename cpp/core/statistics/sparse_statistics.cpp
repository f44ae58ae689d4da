#include "core/statistics/sparse_statistics.hpp"

#include <utility>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/statistics/column_moments.hpp"

namespace fisherlda {
namespace {

constexpr Index kNarrowestSparse = 128;
// A product of stored cells costs as much as some sixty in the dense kernel.
constexpr double kFullest = 0.125;

Index stored_cells(const Rows& rows, const SparseRows& x) {
  Index cells = 0;
  for (Index i = 0; i < rows.count; ++i)
    cells += x.starts[rows.number(i) + 1] - x.starts[rows.number(i)];
  return cells;
}

// A copy, since the caller may go on to change X.
std::shared_ptr<const SparseGroup::Rows> copy_of(const Sample& own) {
  const SparseRows& x = *own.rows.sparse();
  SparseGroup::Rows copy{{}, Vector(own.rows.count)};
  const Index cells = stored_cells(own.rows, x);
  copy.cells.places.reserve(cells);
  copy.cells.values.reserve(cells);
  for (Index i = 0; i < own.rows.count; ++i) {
    const Index begin = x.starts[own.rows.number(i)], end = x.starts[own.rows.number(i) + 1];
    copy.cells.places.insert(copy.cells.places.end(), x.columns + begin, x.columns + end);
    copy.cells.values.insert(copy.cells.values.end(), x.values + begin, x.values + end);
    copy.cells.starts.push_back(Index(copy.cells.values.size()));
    copy.weights[i] = own.weight(i);
  }
  return std::make_shared<const SparseGroup::Rows>(std::move(copy));
}

}  // namespace

bool plan_sparse_statistics(const Rows& rows) {
  return rows.sparse() && chosen(Path::sparse_statistics,
                                 rows.width >= kNarrowestSparse &&
                                     double(stored_cells(rows, *rows.sparse())) <
                                         kFullest * double(rows.count) * double(rows.width));
}

Statistics sparse_statistics(const Sample& sample, bool per_class) {
  note_taken(Path::sparse_statistics);
  const Index classes = sample.classes, d = sample.rows.width;
  require_memory(8, classes, d, "The class means", "Use fewer features or classes.");
  Statistics s;
  s.arithmetic = Arithmetic::sparse;
  s.counts = Vector::Zero(classes);
  s.means = zeros(classes, d);
  Matrix squares = zeros(classes, d);
  const std::vector<Indices> members = sample.members();
  std::vector<std::shared_ptr<const SparseGroup::Rows>> copies(classes);
  parallel_for(classes, [&](Index k) {
    if (members[k].empty()) return;
    const Subsample own(sample, members[k]);
    const ColumnMoments moments = column_moments(*own);
    copies[k] = copy_of(*own);
    s.counts[k] = copies[k]->weights.sum();
    s.means.row(k) = moments.means;
    squares.row(k) = s.counts[k] * moments.variances;
  });
  const SharedMatrix means = share(Matrix(s.means));
  std::vector<SparseGroup> groups;
  for (Index k = 0; k < classes; ++k) {
    if (copies[k]) groups.push_back({copies[k], 1, k, means, k});
    if (per_class)
      s.scatters.push_back(Scatter::of_groups(std::exchange(groups, {}), squares.row(k)));
  }
  if (!per_class) s.scatters = {Scatter::of_groups(std::move(groups), squares.colwise().sum())};
  return s;
}

}  // namespace fisherlda
