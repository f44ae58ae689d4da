// Copies are not evidence. Whole weights and repeated rows count as frequencies, but where there
// are too few distinct rows to support a covariance, tuning goes by those instead.
//
// So statistics list the hashes of their distinct rows for as long as those are few. The list is
// never stored, since it would let a reader test a guess at a row.
#pragma once

#include "core/rows/sample.hpp"
#include "core/statistics/sample_sizes.hpp"

namespace fisherlda {

struct Statistics;

struct DistinctRows {
  struct Row {
    std::uint64_t hash;
    Label label;
    double share;  // of its class's weight

    // One entry stands for all of a class's rows whose hashes were lost in storage: so many, and of
    // these sizes.
    double rows = 1, kish = 1, hill = 1;
  };

  // Sorted. Null if there are too many to matter, or if the statistics have been stored.
  std::shared_ptr<const std::vector<Row>> list;

  // With a row's copies taken as one: each class's sizes and its number of rows. They are empty
  // unless copies make a difference.
  SampleSizes sizes;
  Vector rows;

  bool has_copies() const { return rows.size() > 0; }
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

  SampleSizes sizes;  // of each class
  double rows;        // of all, however light
  double total;       // Kish's size of all
  double freedom;     // that, less the number of class means
  bool is_table;      // its rows repeat because their columns are categories
};

}  // namespace fisherlda
