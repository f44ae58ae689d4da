// The point that LDA's scores are taken about.
//
// Scores have rounding errors in step with the squared distance from that point. It is usually the
// mean of the classes. But one distant class can drag the mean far from classes that are close to
// each other, whose scores then lose their digits. The mean of one of those serves instead.
#pragma once

#include "core/covariance/covariance_model.hpp"

namespace fisherlda {

// `means` (K x rank) are the whitened class means about their mean. Returns the reference class,
// having taken `means` about it; or -1, with `means` untouched, if none is needed.
Index move_to_reference_class(SharedMatrix& means, const Statistics& s,
                              const CovarianceModel& covariance, const Vector& priors);

}  // namespace fisherlda
