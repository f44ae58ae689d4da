// From a matrix of class scores, one row to a row of X, to probabilities and to a figure of merit.
#pragma once

#include "core/rows/sample.hpp"

namespace fisherlda {

// By scikit-learn's names. `roc_auc` ranks the log-odds of two classes. Those after it rank each
// class's probabilities, against the rest or against each other class.
enum class Scoring {
  accuracy,
  balanced_accuracy,
  neg_log_loss,
  roc_auc,
  roc_auc_ovr,
  roc_auc_ovr_weighted,
  roc_auc_ovo,
  roc_auc_ovo_weighted,
};

inline bool is_roc_auc(Scoring scoring) { return scoring >= Scoring::roc_auc; }

// In place: probabilities, or their logarithms. Rows of NaN stay so.
void softmax(MatrixOut scores, bool logarithm);

// The weight of each row in a mean of hits or log-probabilities. They add up to one.
Vector row_shares(Scoring scoring, const Sample& rows);

// scikit-learn's log loss keeps probabilities this far from 0 and 1.
struct Clipping {
  explicit Clipping(bool single);
  double operator()(double log_probability) const { return std::clamp(log_probability, low, high); }
  double low, high;
};

}  // namespace fisherlda
