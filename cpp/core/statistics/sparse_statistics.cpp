#include "core/statistics/sparse_statistics.hpp"

#include <utility>

#include "core/algebra/linalg.hpp"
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
  SparseGroup::Rows copy{copy_cells(own.rows), Vector(own.rows.count)};
  for (Index i = 0; i < own.rows.count; ++i) copy.weights[i] = own.weight(i);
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
  s.means = uninitialized(classes, d);
  Matrix squares = uninitialized(classes, d);
  const std::vector<Indices> members = sample.members();
  std::vector<std::shared_ptr<const SparseGroup::Rows>> copies(classes);
  parallel_for(classes, [&](Index k) {
    if (members[k].empty()) {
      s.means.row(k).setZero();
      squares.row(k).setZero();
      return;
    }
    const Subsample own(sample, members[k]);
    const ColumnMoments moments = column_moments(*own);
    copies[k] = copy_of(*own);
    s.counts[k] = copies[k]->weights.sum();
    s.means.row(k) = moments.means;
    squares.row(k) = s.counts[k] * moments.variances;
  });
  const SharedMatrix means = share(copied(s.means));
  std::vector<SparseGroup> groups;
  for (Index k = 0; k < classes; ++k) {
    if (copies[k]) groups.push_back({copies[k], 1, k, means, k});
    if (per_class)
      s.scatters.push_back(Scatter::of_groups(std::exchange(groups, {}), squares.row(k)));
  }
  if (!per_class) s.scatters = {Scatter::of_groups(std::move(groups), column_sums(squares))};
  return s;
}

}  // namespace fisherlda
