// QDA's tuned covariances, from the statistics alone.
//
// Each class's covariance has an inverse Wishart prior worth m rows, about the pooled covariance P
// as LDA's tuning shrinks it. So a class on v degrees of freedom gets (v S_k + m P) / (v + m). The
// marginal likelihood chooses m, with each class judged against the pool of the others.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// A `pooling` that is given is kept. The class's own part then has its prior about the target.
std::vector<Covariance> tuned_class_covariances(const Statistics& s, std::optional<double> pooling,
                                                const CovarianceRule& rule);

}  // namespace fisherlda
