// Stepwise selection of features by Wilks's lambda.
#pragma once

#include "core/statistics/statistics.hpp"

namespace fisherlda {

struct StepwiseSpec {
  bool enters, removes;    // without entries it starts from all the features
  double p_enter, p_stay;  // NaN for the default level, which allows for the number of candidates
  Index most;
};

struct Step {
  Index feature;
  bool entered;
  double f, pvalue, wilks;  // the lambda of the features after the step
};

struct Selection {
  Indices features;
  std::vector<Step> steps;
  double p_enter, p_stay;  // as they were applied
};

Selection stepwise(const Statistics& s, const StepwiseSpec& spec);

}  // namespace fisherlda
