#include "core/statistics/statistics.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/fill_values.hpp"

namespace fisherlda {
namespace {

// A class stops fading at this weight, or at this share of the heaviest. It then counts for nothing
// beside a new row, but keeps its mean and its covariance.
constexpr double kLeastWeight = 1e-250, kLeastWeightShare = 1e-100;

// Moves the means of `s`, which start as a's, to those of a and b together, and lists in `shared`
// the classes that both have. For each of those it returns the row
//
//     g = sqrt(n_a n_b / (n_a + n_b)) times the gap between the two means,
//
// since the class's scatter gains g'g.
Matrix merge_means(Statistics& s, const Statistics& a, const Statistics& b, Indices& shared) {
  for (Index k = 0; k < s.classes(); ++k) {
    if (b.counts[k] > 0 && a.counts[k] > 0) shared.push_back(k);
    if (b.counts[k] > 0 && a.counts[k] == 0) s.means.row(k) = b.means.row(k);
  }
  Matrix gaps(Index(shared.size()), s.features());
  for (Index i = 0; i < gaps.rows(); ++i) {
    const Index k = shared[i];
    // Stepping from the heavier side keeps a distant, light mean from costing digits.
    const Statistics &heavy = a.counts[k] >= b.counts[k] ? a : b, &light = &heavy == &a ? b : a;
    const double step = light.counts[k] / s.counts[k];
    gaps.row(i) = light.means.row(k) - heavy.means.row(k);
    s.means.row(k) = heavy.means.row(k) + step * gaps.row(i);
    gaps.row(i) *= std::sqrt(heavy.counts[k] * step);
  }
  return gaps;
}

SampleSizes merged_sizes(const Statistics& a, const Statistics& b) {
  SampleSizeSums sums(a.classes());
  for (const Statistics* const part : {&a, &b}) {
    for (Index k = 0; k < a.classes(); ++k) {
      if (part->counts[k] > 0)
        sums.add(k, part->counts[k] / (a.counts[k] + b.counts[k]), part->sizes.kish[k],
                 part->sizes.hill[k]);
    }
  }
  return sums.sizes();
}

}  // namespace

double joint_size(const Vector& weights, const Vector& sizes) {
  const double total = weights.sum();
  SampleSizeSums sums(1);
  for (Index k = 0; k < weights.size(); ++k) {
    if (weights[k] > 0) sums.add(0, weights[k] / total, sizes[k]);
  }
  return sums.sizes().kish[0];
}

void Statistics::check() const {
  const auto are_sizes = [&](const Vector& v) {
    return v.size() == classes() && v.allFinite() && (counts.array() == 0 || v.array() > 0).all();
  };
  bool fits =
      classes() > 0 && features() > 0 && counts.size() == classes() &&
      (counts.array() >= 0).all() && are_sizes(sizes.kish) && are_sizes(sizes.hill) &&
      (from_float32.size() == 0 || from_float32.size() == features()) &&
      (ordinary.size() == 0 || ordinary.size() == features()) &&
      (!distinct.has_copies() || (are_sizes(distinct.sizes.kish) &&
                                  are_sizes(distinct.sizes.hill) && are_sizes(distinct.rows))) &&
      Index(scatters.size()) == (per_class ? classes() : 1);
  for (const Scatter& scatter : scatters) fits &= scatter.features() == features();
  require(fits, "The statistics' arrays do not fit together.");
}

Vector Statistics::shares() const { return counts / (counts.any() ? counts.sum() : 1); }

double Statistics::size() const { return relative ? joint_size(counts, sizes.kish) : counts.sum(); }

Vector Statistics::centre(const Vector& shares) const {
  Index largest;
  shares.maxCoeff(&largest);
  const Vector offset = reduce_columns(classes(), features(), 0, [&](auto sum, Index k, Span j) {
    sum += shares[k] * (means.row(k) - means.row(largest)).segment(j.begin, j.size());
  });
  return means.row(largest) + offset / shares.sum();
}

Indices Statistics::present() const { return where_positive(counts); }

Vector Statistics::median_mean() const {
  return column_medians(counts.all() ? copied(means)
                                     : Matrix(means(present(), Eigen::placeholders::all)));
}

Matrix Statistics::centred_means(const Vector& centre) const {
  Matrix centred(classes(), features());
  parallel_rows(classes(), features(), [&](Span some) {
    for (Index k = some.begin; k < some.end; ++k) {
      centred.row(k) = means.row(k) - centre;
      if (counts[k] == 0) centred.row(k).setZero();
    }
  });
  return centred;
}

Scatter Statistics::within_scatter() const {
  return scatters.size() == 1 ? scatters[0] : Scatter::sum(scatters);
}

Scatter Statistics::between_scatter() const {
  if (present_classes() == 0) return Scatter(features());
  Matrix rows = centred_means(centre(counts));
  parallel_rows(classes(), features(), [&](Span some) {
    for (Index k = some.begin; k < some.end; ++k) rows.row(k) *= std::sqrt(counts[k]);
  });
  return Scatter::of_rows(std::move(rows));
}

const Scatter& Statistics::class_scatter(Index k) const {
  require(per_class && k >= 0 && k < classes(),
          "These statistics do not keep the scatter of each class.");
  return scatters[k];
}

// Chan, Golub and LeVeque: the scatters add, plus a rank-one term for each class on both sides.
Statistics merged(const Statistics& a, const Statistics& b, Index row) {
  require(a.classes() == b.classes() && a.features() == b.features() && a.per_class == b.per_class,
          "Statistics of different shapes cannot be merged.");
  Statistics s;
  s.counts = a.counts + b.counts;
  require(std::isfinite(s.counts.sum()), "The sum of the weights overflows float64.");
  s.means = copied(a.means);
  s.scatters = a.scatters;
  s.per_class = a.per_class;
  s.rows = a.rows + b.rows;
  s.relative = a.relative || b.relative;
  s.is_filled = a.is_filled || b.is_filled;
  s.arithmetic = b.arithmetic;
  s.sizes = merged_sizes(a, b);
  s.from_float32 = a.from_float32.size() > 0 ? a.from_float32 : b.from_float32;
  if (b.from_float32.size() > 0) s.from_float32 = s.from_float32.cwiseMax(b.from_float32);

  Indices shared;
  const SharedMatrix gaps = share(merge_means(s, a, b, shared));
  SharedMatrix means;
  const auto joined = [&](Index k, double weight_a, double weight_b, Span rows) {
    const Scatter gained = Scatter::of_rows(gaps, rows);
    const Scatter &ours = a.scatters[k], &theirs = b.scatters[k];
    if (!(ours.is_sparse() || theirs.is_sparse()) || !ours.holds_all_rows(weight_a) ||
        !theirs.holds_all_rows(weight_b)) {
      return Scatter::sum({ours, theirs, gained});
    }
    if (!means) means = share(Matrix(s.means));
    return Scatter::recentred(ours, theirs, means, gained.diagonal());
  };
  if (s.per_class) {
    for (Index k = 0; k < s.classes(); ++k) {
      if (a.counts[k] == 0) s.scatters[k] = b.scatters[k];
    }
    for (Index i = 0; i < gaps->rows(); ++i) {
      checkpoint();
      s.scatters[shared[i]] =
          joined(shared[i], a.counts[shared[i]], b.counts[shared[i]], {i, i + 1});
    }
  } else {
    s.scatters[0] = joined(0, a.counts.sum(), b.counts.sum(), {0, gaps->rows()});
  }
  s.distinct = merged_distinct_rows(a, b, s);
  s.is_fold = a.is_fold || b.is_fold;
  note_swamped_columns(s, a, b, *gaps);
  refuse_hopeless_fill(s, row);
  return s;
}

Statistics relabelled(const Statistics& s, const std::vector<Label>& positions, Index classes) {
  require(Index(positions.size()) == s.classes() && classes > 0, "Each class needs a position.");
  Statistics moved = s;
  moved.counts = moved.sizes.kish = moved.sizes.hill = Vector::Zero(classes);
  moved.means = zeros(classes, s.features());
  if (s.per_class) moved.scatters.assign(classes, Scatter(s.features()));
  for (Index k = 0; k < s.classes(); ++k) {
    const Index to = positions[k];
    if (to < 0) {
      // Kish's size is at most the class's number of rows, and exactly that if they weigh alike.
      moved.rows -= s.sizes.kish[k];
      continue;
    }
    require(to < classes, "A class position is out of range.");
    moved.counts[to] = s.counts[k];
    moved.sizes.kish[to] = s.sizes.kish[k];
    moved.sizes.hill[to] = s.sizes.hill[k];
    moved.means.row(to) = s.means.row(k);
    if (s.per_class) moved.scatters[to] = s.scatters[k].relabelled(positions);
  }
  moved.distinct = relabelled_distinct_rows(s, positions, moved);
  if (s.per_class) return moved;
  moved.scatters[0] = s.scatters[0].relabelled(positions);
  if (moved.rows < s.rows)
    moved.scatters[0] = moved.scatters[0].scaled(moved.counts.sum() / s.counts.sum());
  return moved;
}

Statistics decayed(const Statistics& s, double factor) {
  Statistics faded = s;
  faded.relative |= factor != 1 && s.counts.any();
  const auto fading = [&](double count, double least) {
    return std::clamp(least / count, factor, 1.0);
  };
  const double heaviest = s.counts.maxCoeff(), overall = fading(heaviest, kLeastWeight);
  for (Index k = 0; k < s.classes(); ++k) {
    if (s.counts[k] == 0) continue;
    const double own = std::max(
        overall, fading(s.counts[k], std::max(kLeastWeight, kLeastWeightShare * heaviest)));
    faded.counts[k] *= own;
    if (s.per_class) faded.scatters[k] = s.scatters[k].scaled(own);
  }
  if (!s.per_class) faded.scatters[0] = s.scatters[0].scaled(overall);
  return faded;
}

Statistics restricted(const Statistics& s, const Indices& columns) {
  Statistics kept = s;
  kept.means = columns_of(s.means, columns);
  for (Scatter& scatter : kept.scatters) scatter = scatter.restricted(columns);
  if (s.from_float32.size() > 0) kept.from_float32 = columns_of(s.from_float32, columns);
  if (s.ordinary.size() > 0) kept.ordinary = columns_of(s.ordinary, columns);
  if (s.ordinary_gaps.size() > 0) kept.ordinary_gaps = columns_of(s.ordinary_gaps, columns);
  return kept;
}

Statistics pooled(Statistics s) {
  s.scatters = {s.within_scatter()};
  s.per_class = false;
  return s;
}

Statistics as_one_class(const Statistics& s) {
  Statistics one = pooled(s);
  one.counts = Vector::Constant(1, s.counts.sum());
  SampleSizeSums sums(1);
  for (const Index k : s.present())
    sums.add(0, s.counts[k] / one.counts[0], s.sizes.kish[k], s.sizes.hill[k]);
  one.sizes = sums.sizes();
  one.distinct = {};
  one.means = s.centre(s.counts);
  one.scatters = {Scatter::sum({one.scatters[0], s.between_scatter()})};
  return one;
}

}  // namespace fisherlda
