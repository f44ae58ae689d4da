#include "core/decoding/scoreboard.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {

Scoreboard::Scoreboard(const Decoding& d, const Indices& tested, Index columns, Report report)
    : d_(d), report_(std::move(report)) {
  if (!d.pooled) return;
  starts_ = {0};
  for (const Index rows : tested) starts_.push_back(starts_.back() + rows);
  labels_ = zeros(starts_.back(), simd::padded(columns));
  decisions_ = zeros(d.scorer.planes() * labels_.rows(), labels_.cols());
}

void Scoreboard::add(Index fold, Index first, const Matrix& decisions, const Matrix& labels) {
  if (!d_.pooled) return report_(fold, first, d_.scorer(decisions, labels));
  const Index n = labels.rows(), width = labels.cols();
  labels_.block(starts_[fold], first, n, width) = labels;
  for (Index k = 0; k < d_.scorer.planes(); ++k) {
    decisions_.block(k * labels_.rows() + starts_[fold], first, n, width) =
        decisions.middleRows(k * n, n);
  }
}

void Scoreboard::finish() {
  if (d_.pooled) report_(0, 0, d_.scorer(decisions_, labels_));
}

}  // namespace fisherlda
