// The predictions of several models, each from its own columns of the same rows.
#pragma once

#include "core/predict/predictor.hpp"

namespace fisherlda {

struct TargetPredictor {
  const Predictor& predictor;
  const Index* columns;  // as many as it has inputs
};

// Answers a request for each.
void answer_targets(const std::vector<TargetPredictor>& targets, const Rows& rows,
                    const std::vector<Request>& requests);

// The log-probability of one class in each row, for each target. `classes` is targets x rows, and
// so is the result.
Matrix log_likelihoods(const std::vector<TargetPredictor>& targets, const Rows& rows,
                       const Label* classes);

}  // namespace fisherlda
