// From a matrix of class scores, one row to a row of X, to probabilities and to a figure of merit.
#pragma once

#include "core/rows/sample.hpp"

namespace fisherlda {

enum class Scoring { accuracy, balanced_accuracy, roc_auc, neg_log_loss };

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
