#include "core/model/costs.hpp"

#include <array>

namespace fisherlda {
namespace {

// A matrix is the faster form for this many classes, or where this share of the pairs is named.
constexpr Index kFewClasses = 16;
constexpr double kDenseShare = 0.125;

using Pair = std::array<double, 3>;  // predicted, true and cost, so that they sort as they are kept

double usual_cost(double truth, double answer) { return truth != answer; }

bool suits_pairs(Index classes, Index count) {
  return classes > kFewClasses && double(count) < kDenseShare * double(classes) * double(classes);
}

Index unusual_cells(const Matrix& m) {
  return (m.array() != 1).count() - (m.diagonal().array() != 1).count() +
         (m.diagonal().array() != 0).count();
}

}  // namespace

Costs::Costs(Index classes, Matrix given, Matrix listed) {
  std::vector<Pair> named;
  const auto name = [&](double truth, double answer, double cost) {
    if (cost != usual_cost(truth, answer)) named.push_back({answer, truth, cost});
  };
  if (given.size() > 0) {
    require(given.rows() == classes && given.cols() == classes && listed.size() == 0,
            "The costs do not match the classes.");
    if (!suits_pairs(classes, unusual_cells(given))) {
      matrix = std::move(given);
      return;
    }
    for (Index i = 0; i < classes; ++i) {
      for (Index j = 0; j < classes; ++j) name(double(i), double(j), given(i, j));
    }
  } else if (listed.size() > 0) {
    require(listed.cols() == 3, "The costs do not match the classes.");
    const auto numbers = listed.leftCols(2).array();
    require((numbers >= 0 && numbers < double(classes) && numbers == numbers.floor()).all(),
            "The costs do not match the classes.");
    for (const auto row : listed.rowwise()) name(row[0], row[1], row[2]);
  }
  if (named.empty()) return;
  if (!suits_pairs(classes, Index(named.size()))) {
    matrix = Matrix::Ones(classes, classes) - Matrix::Identity(classes, classes);
    for (const auto& [answer, truth, cost] : named) matrix(Index(truth), Index(answer)) = cost;
    return;
  }
  std::sort(named.begin(), named.end());
  pairs.resize(Index(named.size()), 3);
  for (Index p = 0; p < pairs.rows(); ++p) pairs.row(p) << named[p][1], named[p][0], named[p][2];
  index_pairs(classes);
}

void Costs::index_pairs(Index classes) {
  for (const auto pair : pairs.rowwise())
    involved.insert(involved.end(), {Index(pair[0]), Index(pair[1])});
  std::sort(involved.begin(), involved.end());
  involved.erase(std::unique(involved.begin(), involved.end()), involved.end());
  const auto slot_of = [&](double k) {
    return std::lower_bound(involved.begin(), involved.end(), Index(k)) - involved.begin();
  };
  is_plain.assign(classes, true);
  for (const auto pair : pairs.rowwise()) {
    if (is_plain[Index(pair[1])]) answers.push_back({slot_of(pair[1]), {}});
    is_plain[Index(pair[1])] = false;
    answers.back().terms.push_back({slot_of(pair[0]), pair[2] - usual_cost(pair[0], pair[1])});
  }
}

double Costs::of(Index truth, Index answer) const {
  if (matrix.size() > 0) return matrix(truth, answer);
  const auto key = [&](Index p) { return std::pair(Index(pairs(p, 1)), Index(pairs(p, 0))); };
  Index low = 0;
  for (Index high = pairs.rows(); low < high;) {
    const Index middle = (low + high) / 2;
    key(middle) < std::pair(answer, truth) ? low = middle + 1 : high = middle;
  }
  const bool is_named = low < pairs.rows() && key(low) == std::pair(answer, truth);
  return is_named ? pairs(low, 2) : usual_cost(double(truth), double(answer));
}

Label Costs::decide(double* scores, Index classes) const {
  if (pairs.size() > 0) {
    Index plain = -1;
    for (Index k = 0; k < classes; ++k) {
      if (is_plain[k] && (plain < 0 || scores[k] > scores[plain])) plain = k;
    }
    return decide_among(scores, plain);
  }
  Label best = Label(std::max_element(scores, scores + classes) - scores);
  if (matrix.size() == 0) return best;
  const double top = scores[best];
  for (Index k = 0; k < classes; ++k) scores[k] = std::exp(scores[k] - top);
  constexpr Index kAtOnce = 64;
  double least = kInfinity;
  for (Index first = 0; first < classes; first += kAtOnce) {
    const Index count = std::min(kAtOnce, classes - first);
    double expected[kAtOnce];
    std::fill_n(expected, count, 0.0);
    for (Index k = 0; k < classes; ++k) {
      const double* const costs = &matrix.coeffRef(k, first);
      for (Index j = 0; j < count; ++j) expected[j] += scores[k] * costs[j];
    }
    for (Index j = 0; j < count; ++j) {
      if (expected[j] < least) least = expected[j], best = Label(first + j);
    }
  }
  return best;
}

Label Costs::decide_among(double* scores, Index plain) const {
  const double own = plain < 0 ? -kInfinity : scores[plain];
  double top = own;
  for (const Index k : involved) top = std::max(top, scores[k]);
  for (const Index k : involved) scores[k] = std::exp(scores[k] - top);
  Index best = std::max<Index>(plain, 0);
  double most = plain < 0 ? -kInfinity : std::exp(own - top);
  for (const Answer& answer : answers) {
    const Index j = involved[answer.slot];
    double gain = scores[j];
    for (const Term& term : answer.terms) gain -= term.excess * scores[involved[term.slot]];
    if (gain > most || (gain == most && j < best)) most = gain, best = j;
  }
  return Label(best);
}

}  // namespace fisherlda
