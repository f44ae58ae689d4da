#include "core/heldout/column_scores.hpp"

#include "core/algebra/linalg.hpp"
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

// Some values to rank, a vector for each row. Each positive row is paired with every row, which
// counts by its weight; that of a positive is zero.
struct Ranking {
  explicit Ranking(Index rows) : values(rows, kW), positives(rows, kW), weights(rows, kW) {}

  // The weight of the pairs that are in the right order, less that of those in the wrong.
  V balance() const { return values.rows() <= kMostPaired ? by_pairs() : by_sorting(); }

  Matrix values, positives, weights;

 private:
  V by_pairs() const {
    Matrix others(2 * values.rows(), kW);  // the values and weights of the rows that count
    Index count = 0;
    for (Index j = 0; j < values.rows(); ++j) {
      const V weight = cell(weights, j);
      set_cell(others, count, 0, cell(values, j));
      set_cell(others, count + 1, 0, weight);
      count += 2 * any_above(weight, V{});
    }
    V balance{};
    for (Index i = 0; i < values.rows(); ++i) {
      const V own = cell(values, i), positive = cell(positives, i);
      if (!any_above(positive, V{})) continue;
      V above{}, below{};
      for (Index j = 0; j < count; j += 2) {
        const V other = cell(others, j), weight = cell(others, j + 1);
        above = own > other ? above + weight : above;
        below = own < other ? below + weight : below;
      }
      balance = positive > 0 ? balance + (above - below) : balance;
    }
    return balance;
  }

  V by_sorting() const {
    require(!values.hasNaN(), "The trials hold values too large to score.");
    V balance{};
    for (Index lane = 0; lane < kW; ++lane) {
      Indices order = numbers_in({0, values.rows()});
      const Vector own = values.col(lane).transpose();
      std::sort(order.begin(), order.end(), [&](Index i, Index j) { return own[i] < own[j]; });
      double below = 0, above = weights.col(lane).sum();
      for (Index first = 0, end = 0; first < own.size(); first = end) {
        double tied = 0, found = 0;
        for (; end < own.size() && own[order[end]] == own[order[first]]; ++end)
          tied += weights(order[end], lane), found += positives(order[end], lane);
        above -= tied;
        balance[lane] += found * (below - above);
        below += tied;
      }
    }
    return balance;
  }
};

// A row for each class and test row, as the scores have.
Matrix probabilities(const Lanes& l) {
  const Index n = l.rows(), classes = l.scorer.classes;
  Matrix all(classes * n, kW);
  for (Index i = 0; i < n; ++i) {
    const auto sums = softmax_lanes(
        classes, least_gap_of(l.scorer.single), [&](Index k) { return l.score(i, k); },
        [&](Index k, V, V odds) { set_cell(all, k * n + i, 0, odds); });
    for (Index k = 0; k < classes; ++k)
      set_cell(all, k * n + i, 0, cell(all, k * n + i) * (1 / sums.total));
  }
  return all;
}

// What a pair of two rows counts for, if their classes have these sizes. All add up to one.
V pair_weight(Scoring scoring, V own, V other, double n, double classes) {
  if (scoring == Scoring::roc_auc_ovr) return 1 / (classes * own * (n - own));
  if (scoring == Scoring::roc_auc_ovr_weighted) return 1 / (n * (n - own));
  if (scoring == Scoring::roc_auc_ovo) return 1 / (classes * (classes - 1) * own * other);
  return (own + other) / (2 * n * (classes - 1) * own * other);
}

// Mann and Whitney's, so a tie counts half. Of two classes only the second is ranked.
V roc_auc(const Lanes& l) {
  const Index n = l.rows(), classes = l.scorer.classes;
  const Scoring scoring = l.scorer.scoring;
  const Matrix ranked = scoring == Scoring::roc_auc ? Matrix() : probabilities(l);
  Ranking r(n);
  const auto rank = [&](Index k) {
    if (ranked.size() > 0) r.values = ranked.middleRows(k * n, n);
    if (ranked.size() == 0) r.values = l.scores.middleCols(l.column, kW);
    if (l.scorer.single) r.values = r.values.cast<float>().cast<double>();
    for (Index i = 0; i < n; ++i)
      set_cell(r.positives, i, 0, ones_where_equal(l.label(i), broadcast(double(k))));
  };
  if (classes == 2) {
    rank(1);
    r.weights = 1 - r.positives.array();
    V positives{};
    for (Index i = 0; i < n; ++i) positives += l.label(i);
    const V pairs = positives * (double(n) - positives);
    return (r.balance() + pairs) / (2 * pairs);
  }
  Matrix counts = Matrix::Zero(classes, kW), sizes(n, kW);  // the latter of each row's class
  for (Index i = 0; i < n; ++i) {
    for (Index lane = 0; lane < kW; ++lane) ++counts(Index(l.label(i)[lane]), lane);
  }
  for (Index i = 0; i < n; ++i) {
    for (Index lane = 0; lane < kW; ++lane) sizes(i, lane) = counts(Index(l.label(i)[lane]), lane);
  }
  V balance{};
  for (Index k = 0; k < classes; ++k) {
    rank(k);
    const V own = cell(counts, k);
    for (Index i = 0; i < n; ++i) {
      const V weight = pair_weight(scoring, own, cell(sizes, i), double(n), double(classes));
      set_cell(r.weights, i, 0, l.label(i) == double(k) ? V{} : weight);
    }
    balance = own > 0 ? balance + r.balance() : broadcast(kNaN);
  }
  return (1 + balance) / 2;
}

V figure(const Lanes& l) {
  if (l.scorer.scoring == Scoring::accuracy) return accuracy(l);
  if (l.scorer.scoring == Scoring::balanced_accuracy) return balanced_accuracy(l);
  return is_roc_auc(l.scorer.scoring) ? roc_auc(l) : log_likelihood(l);
}

}  // namespace

Vector ColumnScorer::operator()(const Matrix& scores, const Matrix& labels) const {
  require(labels.cols() % kW == 0 && scores.cols() == labels.cols() &&
              scores.rows() == planes() * labels.rows() &&
              (scoring != Scoring::roc_auc || classes == 2),
          "The scores do not match the labels.");
  Vector figures(labels.cols());
  for (Index column = 0; column < figures.size(); column += kW)
    store(&figures[column], figure({*this, scores, labels, column}));
  return figures;
}

Vector ColumnScorer::against(const Matrix& scores, const Vector& labels) const {
  const Matrix wide = padded_rows(scores);
  return (*this)(wide, labels.transpose().replicate(1, wide.cols())).head(scores.cols());
}

}  // namespace fisherlda
