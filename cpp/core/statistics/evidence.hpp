// Copies are not evidence. Whole weights and repeated rows count as frequencies, but where there
// are too few distinct rows to support a covariance, tuning goes by those instead.
//
// So statistics list the hashes of their distinct rows for as long as those are few. The list is
// never stored, since it would let a reader test a guess at a row.
#pragma once

#include <optional>

#include "core/rows/sample.hpp"

namespace fisherlda {

struct Statistics;

struct DistinctRows {
  struct Row {
    std::uint64_t hash;
    Label label;
    double share;  // of its class's weight

    // One entry stands for all of a class's rows whose hashes were lost in storage: so many, and of
    // this Kish size.
    double rows = 1, size = 1;
  };

  // Sorted. Null if there are too many to matter, or if the statistics have been stored.
  std::shared_ptr<const std::vector<Row>> list;

  // Kish's size of each class, with a row's copies taken as one, and the number of such rows in
  // all. `sizes` is empty unless copies make a difference.
  Vector sizes;
  double count = 0;
};

// `s` has the counts and sizes of this sample.
DistinctRows distinct_rows_of(const Sample& sample, const Statistics& s);

// `s` has the counts and sizes of a and b together.
DistinctRows merged_distinct_rows(const Statistics& a, const Statistics& b, const Statistics& s);

// `moved` has the counts of `s`, with class k at positions[k] or dropped if that is negative.
DistinctRows relabelled_distinct_rows(const Statistics& s, const std::vector<Label>& positions,
                                      const Statistics& moved);

// The sample sizes that tuning goes by.
struct Evidence {
  static Evidence for_pooled_covariance(const Statistics& s);
  static Evidence for_class_covariances(const Statistics& s);

  Vector sizes;    // of each class
  double total;    // of their weighted union
  double freedom;  // that, less the number of class means
  bool is_table;   // its rows repeat because their columns are categories
};

}  // namespace fisherlda
