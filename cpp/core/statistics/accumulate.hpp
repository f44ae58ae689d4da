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

  // Only tuning needs to know about copies, and with few rows the search is a large part of a fit.
  bool finds_copies = true;
};

constexpr Gathering kOfFeatures{/*per_class=*/false, /*allow_single=*/false, /*derived=*/true,
                                /*finds_copies=*/false};

// Rows of weight zero are not read.
Statistics accumulate(const Sample& sample, const Gathering& options = {});

// The same for a chunk of a stream, which gathers only the classes that the rows have. The others
// would each cost a pass over their means, or a whole scatter.
Statistics accumulate_present(const Sample& sample, const Gathering& options);

// Raw moments of parts of a dense, unweighted sample, all about the same shifts. They merge by
// plain addition, which for small parts is much quicker than merging their statistics.
class SharedShifts {
 public:
  SharedShifts(const Sample& all, bool per_class, bool finds_copies);

  Moments moments_of(const Sample& part) const;

  // As statistics_from_moments.
  std::optional<Statistics> statistics_of(Moments total, const Sample& rows) const;

 private:
  Matrix shifts_;
  bool per_class_, finds_copies_;
};

// The statistics of `rows`, from their moments about `shifts`. Nothing if the caller should use
// `accumulate` instead: where a class is empty, the rows are wide or hold fill values, or a
// column's squares about the shifts are more than `most_cancellation` times its scatter.
std::optional<Statistics> statistics_from_moments(Moments total, const Matrix& shifts,
                                                  const Sample& rows, const Gathering& options,
                                                  double most_cancellation);

// Sets the sample sizes, and which columns came from float32, once the counts are known.
void describe_rows(const Sample& sample, Statistics& s);

}  // namespace fisherlda
