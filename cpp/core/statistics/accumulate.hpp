// From labelled rows to class statistics.
#pragma once

#include "core/algebra/moments.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

struct Gathering {
  bool per_class = false;

  // Products of wide float32 rows may be taken in float32, where that cannot show in the
  // probabilities of a pooled covariance.
  bool allow_single = false;

  // The rows are not searched for fill values, as features or coordinates of ours hold none.
  bool derived = false;
};

constexpr Gathering kOfFeatures{false, false, true};

// Rows of weight zero are not read.
Statistics accumulate(const Sample& sample, const Gathering& options = {});

// The sums over each of some parts of a dense, unweighted sample. Those of all parts but one add up
// to the statistics of that one's complement, so cross-validation reads each row once.
class PartSums {
 public:
  PartSums(const Sample& all, const std::vector<const Indices*>& parts, bool per_class);

  // `rest` is the rows outside that part. Nothing where they are better read afresh.
  std::optional<Statistics> without(Index part, const Sample& rest) const;

 private:
  Matrix shifts_;
  std::vector<Moments> parts_;
  bool per_class_;
};

// Sets the sample sizes, and which columns came from float32, once the counts are known.
void describe_rows(const Sample& sample, Statistics& s);

}  // namespace fisherlda
