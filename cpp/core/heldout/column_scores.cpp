#include "core/heldout/column_scores.hpp"

#include "core/predict/softmax.hpp"

namespace fisherlda {
namespace {

using namespace simd;
using V = Vec<double>;

// Up to this many rows, comparing all the pairs in vectors beats sorting each column.
constexpr Index kMostPaired = 400;

// One vector's worth of columns.
struct Lanes {
  V score(Index i, Index k) const {
    if (scorer.classes > 2) return load(&scores.coeffRef(k * rows() + i, column));
    const V odds = load(&scores.coeffRef(i, column));
    return min(k ? odds : -odds, V{});  // so that an infinite one is never subtracted
  }
  V label(Index i) const { return load(&labels.coeffRef(i, column)); }
  Index rows() const { return labels.rows(); }

  const ColumnScorer& scorer;
  const Matrix &scores, &labels;
  Index column;
};

V ones_where_equal(V a, V b) { return a == b ? broadcast(1.0) : V{}; }

V predicted(const Lanes& l, Index i) {
  const Index classes = l.scorer.classes;
  V top = l.score(i, 0), who{};
  for (Index k = 1; k < classes; ++k) {
    who = l.score(i, k) > top ? broadcast(double(k)) : who;
    top = max(top, l.score(i, k));
  }
  if (!l.scorer.costs) return who;
  Vector own(classes);
  for (Index lane = 0; lane < kW; ++lane) {
    for (Index k = 0; k < classes; ++k) own[k] = l.score(i, k)[lane];
    who[lane] = l.scorer.costs.decide(own.data(), classes);
  }
  return who;
}

V accuracy(const Lanes& l) {
  V hits{};
  for (Index i = 0; i < l.rows(); ++i) hits += ones_where_equal(predicted(l, i), l.label(i));
  return hits / double(l.rows());
}

// The mean recall of the classes that have test rows.
V balanced_accuracy(const Lanes& l) {
  Matrix hits = Matrix::Zero(l.scorer.classes, kW), counts = hits;
  for (Index i = 0; i < l.rows(); ++i) {
    const V label = l.label(i), hit = ones_where_equal(predicted(l, i), label);
    for (Index lane = 0; lane < kW; ++lane) {
      ++counts(Index(label[lane]), lane);
      hits(Index(label[lane]), lane) += hit[lane];
    }
  }
  const Vector means = hits.cwiseQuotient(counts.cwiseMax(1.0))
                           .colwise()
                           .sum()
                           .cwiseQuotient(counts.cwiseMin(1.0).colwise().sum());
  return load(means.data());
}

V log_likelihood(const Lanes& l) {
  const Clipping clip(l.scorer.single);
  V sum{};
  for (Index i = 0; i < l.rows(); ++i) {
    V own{};
    const auto sums = softmax_lanes(
        l.scorer.classes, 0, [&](Index k) { return l.score(i, k); },
        [&](Index k, V gap, V) { own = l.label(i) == double(k) ? gap : own; });
    sum += min(max(own - simd::log(sums.total), broadcast(clip.low)), broadcast(clip.high));
  }
  return sum / double(l.rows());
}

V odds(const Lanes& l, Index i) { return load(&l.scores.coeffRef(i, l.column)); }

// The pairs of a positive and a negative in the right order, less those in the wrong. Pairs of two
// positives cancel.
V balance_by_pairs(const Lanes& l) {
  V balance{};
  for (Index i = 0, n = l.rows(); i < n; ++i) {
    if (!any_above(l.label(i), V{})) continue;
    const V own = odds(l, i);
    V above{}, below{};
    for (Index j = 0; j < n; ++j) {
      above = own > odds(l, j) ? above + 1 : above;
      below = own < odds(l, j) ? below + 1 : below;
    }
    balance += l.label(i) * (above - below);
  }
  return balance;
}

V balance_by_sorting(const Lanes& l) {
  V balance{};
  for (Index lane = 0; lane < kW; ++lane) {
    Vector sorted = l.scores.col(l.column + lane).transpose();
    require(!sorted.hasNaN(), "The trials hold values too large to score.");
    std::sort(sorted.begin(), sorted.end());
    for (Index i = 0; i < l.rows(); ++i) {
      const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), odds(l, i)[lane]);
      balance[lane] += l.label(i)[lane] * double((first - sorted.begin()) - (sorted.end() - last));
    }
  }
  return balance;
}

// Mann and Whitney's, so a tie counts half.
V roc_auc(const Lanes& l) {
  const Index n = l.rows();
  const V balance = n <= kMostPaired ? balance_by_pairs(l) : balance_by_sorting(l);
  V positives{};
  for (Index i = 0; i < n; ++i) positives += l.label(i);
  const V pairs = positives * (double(n) - positives);
  return (balance + pairs) / (2 * pairs);
}

V figure(const Lanes& l) {
  if (l.scorer.scoring == Scoring::accuracy) return accuracy(l);
  if (l.scorer.scoring == Scoring::balanced_accuracy) return balanced_accuracy(l);
  return l.scorer.scoring == Scoring::roc_auc ? roc_auc(l) : log_likelihood(l);
}

}  // namespace

Vector ColumnScorer::operator()(Matrix& scores, const Matrix& labels) const {
  require(labels.cols() % kW == 0 && scores.cols() == labels.cols() &&
              scores.rows() == planes() * labels.rows() &&
              (scoring != Scoring::roc_auc || classes == 2),
          "The scores do not match the labels.");
  if (single && scoring == Scoring::roc_auc) scores = scores.cast<float>().cast<double>();
  Vector figures(labels.cols());
  for (Index column = 0; column < figures.size(); column += kW)
    store(&figures[column], figure({*this, scores, labels, column}));
  return figures;
}

Vector ColumnScorer::against(const Matrix& scores, const Vector& labels) const {
  Matrix wide = Matrix::Zero(scores.rows(), padded(scores.cols()));
  wide.leftCols(scores.cols()) = scores;
  return (*this)(wide, labels.transpose().replicate(1, wide.cols())).head(scores.cols());
}

}  // namespace fisherlda
