#include "core/heldout/metrics.hpp"

#include "core/machine/parallel.hpp"

namespace fisherlda {

void softmax(MatrixOut scores, bool logarithm) {
  parallel_rows(scores.rows(), 8 * scores.cols(), [&](Span rows) {
    Vector odds;
    for (Index i = rows.begin; i < rows.end; ++i) {
      auto row = scores.row(i).array();
      row -= row.maxCoeff();
      odds = (row == -kInfinity).select(0.0, row.exp());
      if (logarithm) {
        row -= std::log(odds.sum());
      } else {
        row = odds / odds.sum();
      }
    }
  });
}

Vector row_shares(Scoring scoring, const Sample& rows) {
  Vector shares(rows.rows.count), counts = Vector::Zero(rows.classes);
  for (Index i = 0; i < shares.size(); ++i) {
    shares[i] = rows.weight(i);
    counts[rows.label(i)] += shares[i];
  }
  for (Index i = 0; i < shares.size(); ++i) {
    if (scoring == Scoring::balanced_accuracy && shares[i] > 0) shares[i] /= counts[rows.label(i)];
  }
  return shares / shares.sum();
}

Clipping::Clipping(bool single)
    : low(std::log(single ? kSingleEpsilon : kEpsilon)), high(std::log1p(-std::exp(low))) {}

}  // namespace fisherlda
