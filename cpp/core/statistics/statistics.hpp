// Class statistics: all that a discriminant needs to know about its rows. They are values, and
// no operation changes one.
#pragma once

#include "core/statistics/evidence.hpp"
#include "core/statistics/scatter.hpp"

namespace fisherlda {

// How the products of the rows were taken. `mixed` is float32, with the weakest directions in
// float64.
enum class Arithmetic { float64, float32, mixed, integer, sparse };

struct Statistics {
  Vector counts;  // total weight of each class; a class may be empty
  Matrix means;   // classes x features

  // About the class means: one in all, or one for each class.
  std::vector<Scatter> scatters;
  bool per_class = false;

  double rows = 0;         // number of rows of positive weight
  bool relative = false;   // some weight is fractional, so that only their ratios count
  bool is_filled = false;  // some cells were missing, and EM has filled them
  SampleSizes sizes;       // by the weights taken as relative
  Vector from_float32;     // see Rows::float32_columns
  DistinctRows distinct;

  // For each column that a fill value such as 1e20 swamps, the variance of the rows without one,
  // and zero for other columns. It is empty for most data. See fill_values.hpp.
  Vector ordinary;
  // Not stored: whether the rows are a fold's, and ordinary gaps that a stream of few rows has met.
  bool is_fold = false;
  Matrix ordinary_gaps;

  Arithmetic arithmetic = Arithmetic::float64;  // of the last rows; it is not stored

  // Throws unless the parts fit together.
  void check() const;

  Index classes() const { return means.rows(); }
  Index features() const { return means.cols(); }
  Index present_classes() const { return (counts.array() > 0).count(); }
  Indices present() const;  // the classes that have rows
  bool all_from_float32() const { return from_float32.size() > 0 && from_float32.all(); }
  Vector shares() const;

  // The sample size of an estimate: the total weight, or Kish's where weights are relative.
  double size() const;
  double size(Index k) const { return relative ? sizes.kish[k] : counts[k]; }

  // The most rows that can have added to the scatter's rank, copies included.
  double spanning_rows() const { return relative ? rows : std::max(counts.sum(), rows); }

  // The mean of the class means under these shares, exact where they agree.
  Vector centre(const Vector& shares) const;

  // The median of the class means, about which one distant class costs the others no digits.
  Vector median_mean() const;

  // The class means less `centre`, and zero for an empty class.
  Matrix centred_means(const Vector& centre) const;

  Scatter within_scatter() const;
  Scatter between_scatter() const;
  const Scatter& class_scatter(Index k) const;
};

// Kish's size of sets of rows together, from the weight and the size of each.
double joint_size(const Vector& weights, const Vector& sizes);

// The statistics of both sets of rows, which number their classes alike. If b's are refused as
// fill values, the error names `row`, unless that is negative.
Statistics merged(const Statistics& a, const Statistics& b, Index row = -1);

// With class k moved to positions[k] among `classes`, or dropped if that is negative. A pooled
// scatter loses weight with the rest, so that its covariance stays as it was.
Statistics relabelled(const Statistics& s, const std::vector<Label>& positions, Index classes);

// With every weight multiplied by `factor`.
Statistics decayed(const Statistics& s, double factor);

// Of these columns alone, in this order.
Statistics restricted(const Statistics& s, const Indices& columns);

// Without the scatter of each class.
Statistics pooled(Statistics s);

// Of the same rows, taken as one class.
Statistics as_one_class(const Statistics& s);

}  // namespace fisherlda
