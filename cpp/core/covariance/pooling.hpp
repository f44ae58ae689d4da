// From class statistics to covariances: which scatters are pooled, and how they are regularised.
#pragma once

#include "core/covariance/covariance.hpp"
#include "core/rows/sample.hpp"

namespace fisherlda {

// The sum over classes of weights[k] times the class's scatter. Where the statistics cannot give
// that, it takes another pass over `sample`.
Covariance weighted_scatter(const Statistics& s, const Vector& weights, const Sample* sample);

// The covariance that LDA shares among classes: the sum of shares[k] C_k, regularised.
Covariance pooled_covariance(const Statistics& s, const Vector& shares, const CovarianceRule& rule,
                             const Sample* sample);

// QDA's covariance of each class: moved towards the pooled one by `pooling`, and regularised.
std::vector<Covariance> class_covariances(const Statistics& s, std::optional<double> pooling,
                                          const CovarianceRule& rule, const Sample* sample);

}  // namespace fisherlda
