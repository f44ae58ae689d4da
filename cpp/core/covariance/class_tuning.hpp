// QDA's tuned covariances, from the statistics alone.
//
// Each class's covariance has an inverse Wishart prior worth m rows, about c_k times the pooled
// covariance P as LDA's tuning shrinks it. So a class on v degrees of freedom gets
// (v S_k + m c_k P) / (v + m). Each class is judged against the pool of the others: the
// marginal likelihood chooses c_k, which is at most 1, and then m.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// A `pooling` that is given is kept, with c_k = 1. The class's own part then has its prior about
// the target.
std::vector<Covariance> tuned_class_covariances(const Statistics& s, std::optional<double> pooling,
                                                const CovarianceRule& rule);

}  // namespace fisherlda
