// Labelled, weighted rows.
#pragma once

#include "core/rows/rows.hpp"

namespace fisherlda {

// A view, which owns nothing.
// Without labels all the rows are of class 0; without weights all weigh 1.
struct Sample {
  const Rows& rows;
  const Label* labels = nullptr;
  const double* weights = nullptr;
  Index classes = 1;
  bool is_fold = false;  // these are the training rows of a fold; see fill_values.hpp

  Label label(Index i) const { return labels ? labels[i] : 0; }
  double weight(Index i) const { return weights ? weights[i] : 1.0; }

  // Throws unless each label is a class number, and each weight is finite and not negative.
  void check() const;

  // The total weight of each class.
  Vector counts() const;

  // The row numbers of each class, without the rows of weight zero.
  std::vector<Indices> members() const;

  Sample as_fold() const { return {rows, labels, weights, classes, true}; }

  // The same labels and weights on other rows.
  Sample with(const Rows& other) const { return {other, labels, weights, classes, is_fold}; }
};

// Some rows of a sample, with their own weights or with others.
class Subsample {
 public:
  Subsample(const Sample& all, Indices chosen, std::vector<double> weights = {});
  Subsample(const Subsample&) = delete;

  // All the rows, which are then still read in place.
  explicit Subsample(const Sample& all) : rows_(all.rows, nullptr, 0), sample_(all) {}

  static Subsample nonzero_weight(const Sample& all);

  const Sample& operator*() const { return sample_; }
  const Sample* operator->() const { return &sample_; }

 private:
  Indices chosen_;
  std::vector<Label> labels_;
  std::vector<double> weights_;
  SelectedRows rows_;
  Sample sample_;
};

}  // namespace fisherlda
