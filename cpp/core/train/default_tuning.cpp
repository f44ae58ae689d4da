#include "core/train/default_tuning.hpp"

#include "core/covariance/pooling.hpp"
#include "core/covariance/tuning.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {

// Kish's size is the least that tuning goes by, so most large samples need no pass.
std::optional<DefaultTuning> default_tuning(const Sample& distinct, CovarianceRule rule) {
  rule.shrinkage = Shrinkage::automatic;
  const Index d = distinct.rows.width;
  if (!rule.tunes_pooled(kish_size(distinct) - double(distinct.classes), d)) return std::nullopt;
  Gathering options;
  options.derived = true;  // fill values are for the fit itself to find
  const Statistics s = accumulate(distinct, options);
  const Evidence evidence = Evidence::for_pooled_covariance(s);
  if (!rule.tunes_pooled(evidence.freedom, d)) return std::nullopt;
  return DefaultTuning{pooled_covariance(s, s.shares(), rule, nullptr),
                       diagonal_target(s.within_scatter().diagonal() / s.counts.sum(), s),
                       evidence.total};
}

}  // namespace fisherlda
