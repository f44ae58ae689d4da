#include "core/train/first_fill.hpp"

#include <utility>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// A column is rare if most rows lack it, and it has fewer than this many to a feature.
constexpr double kRowsToRegress = 4;

// A rare column's class means and variance move towards those of all its cells, as if by so many
// rows.
constexpr double kPriorRows = 4;

// Of one column's observed cells. They are updated about themselves, so a constant stays exact.
struct Observed {
  void add(double value, double own_weight) {
    const double gap = value - mean, before = std::exchange(weight, weight + own_weight);
    mean += gap * (own_weight / weight);
    if (before > 0) squares += own_weight * before / weight * gap * gap;
    ++rows;
  }

  double mean = 0, squares = 0, weight = 0, rows = 0;
};

void fill_column(Matrix& x, Index j, const Sample& sample, const Vector& class_rows, Filling which,
                 bool by_class, Matrix& added) {
  std::vector<Observed> each(sample.classes);
  Observed all;
  for (Index i = 0; i < x.rows(); ++i) {
    if (std::isnan(x(i, j))) continue;
    each[sample.label(i)].add(x(i, j), sample.weight(i));
    all.add(x(i, j), sample.weight(i));
  }
  double within = 0, freedom = all.rows;
  for (const Observed& own : each) within += own.squares, freedom -= own.rows > 0;
  const double pooled = within > 0 ? within / all.weight : 0,
               total = all.squares > 0 ? all.squares / all.weight : 0;
  const auto is_rare = [&](double seen, double its_freedom, double rows) {
    return which == Filling::constant_or_rare && 2 * seen < rows &&
           its_freedom < kRowsToRegress * double(x.cols());
  };
  const bool is_rare_in_all = is_rare(all.rows, freedom, double(x.rows()));
  for (Index i = 0; i < x.rows(); ++i) {
    if (!std::isnan(x(i, j))) continue;
    const Index k = sample.label(i);
    const Observed& own = each[k];
    if (by_class ? is_rare(own.rows, own.rows - 1, class_rows[k]) : is_rare_in_all) {
      x(i, j) = all.mean + (own.mean - all.mean) * own.rows / (own.rows + kPriorRows);
      added(k, j) +=
          sample.weight(i) * (all.rows * pooled + kPriorRows * total) / (freedom + kPriorRows);
    } else if (which == Filling::all || within == 0) {
      x(i, j) = own.rows > 0 ? own.mean : all.mean;
      added(k, j) += sample.weight(i) * pooled;
    }
  }
}

}  // namespace

Matrix fill_with_means(Matrix& x, const Sample& sample, Filling which, bool by_class) {
  Vector class_rows = Vector::Zero(sample.classes);
  for (Index i = 0; i < x.rows(); ++i) ++class_rows[sample.label(i)];
  Matrix added = zeros(sample.classes, x.cols());
  parallel_rows(x.cols(), 8 * x.rows(), [&](Span columns) {
    for (Index j = columns.begin; j < columns.end; ++j)
      fill_column(x, j, sample, class_rows, which, by_class, added);
  });
  return added;
}

}  // namespace fisherlda
