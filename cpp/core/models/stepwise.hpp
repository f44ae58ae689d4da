// Stepwise selection of features by Wilks's lambda.
#pragma once

#include "core/statistics/statistics.hpp"

namespace fisherlda {

struct StepwiseSpec {
  bool enters, removes;  // without entries it starts from all the features
  double p_enter, p_stay;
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
};

Selection stepwise(const Statistics& s, const StepwiseSpec& spec);

}  // namespace fisherlda
