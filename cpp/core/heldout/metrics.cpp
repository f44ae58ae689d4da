#include "core/heldout/metrics.hpp"

#include "core/machine/parallel.hpp"
#include "core/predict/softmax.hpp"

namespace fisherlda {

void softmax(MatrixOut scores, bool logarithm) {
  parallel_rows(scores.rows(), 8 * scores.cols(), [&](Span rows) {
    Vector padded(simd::padded(scores.cols()));
    auto own = padded.head(scores.cols());
    for (Index i = rows.begin; i < rows.end; ++i) {
      own = scores.row(i);
      if (own.hasNaN()) own.setConstant(kNaN);
      softmax_row(own.data(), own.size(), 0, logarithm);
      scores.row(i) = own;
    }
  });
}

Vector row_shares(Scoring scoring, const Sample& rows) {
  const Vector counts = rows.counts();
  Vector shares(rows.rows.count);
  for (Index i = 0; i < shares.size(); ++i) {
    shares[i] = rows.weight(i);
    if (scoring == Scoring::balanced_accuracy && shares[i] > 0) shares[i] /= counts[rows.label(i)];
  }
  return shares / shares.sum();
}

Clipping::Clipping(bool single)
    : low(std::log(single ? kSingleEpsilon : kEpsilon)), high(std::log1p(-std::exp(low))) {}

}  // namespace fisherlda
