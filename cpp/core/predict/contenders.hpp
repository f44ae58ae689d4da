// From bounds on one row's linear scores to its likeliest classes, as float64 has them. Only the
// classes that could be among those are scored exactly.
#pragma once

#include "core/predict/row_scorer.hpp"

namespace fisherlda {

class Contenders {
 public:
  Contenders(const Functions<double>& f, Workspace& space);

  // The caller writes these for each row. Class k scores at most highest[k], and at least
  // highest[k] - 2 errors[k]. Once it is scored exactly, its error is zero.
  double *const highest, *const errors;

  // Finds the k likeliest classes of the centred row u. It gives up where that takes scoring many
  // classes, and at a tie, which the float64 pass breaks in one way for every output.
  bool settle(const double* u, Index k);
  const Label* order() const { return scored_; }

  // After that, writes each class's odds against the likeliest. It scores more classes, until the
  // rest are unlikely to move a probability by more than `tolerance`. An error is unlikely to be
  // above `likely_share` of its bound.
  bool settle_odds(const double* u, double likely_share, double tolerance, float* odds,
                   float* scratch);

  // Writes the best estimate of each class's score, less the likeliest's.
  void write_gaps(float* gaps) const;

 private:
  template <class Wanted>
  bool score_where(const double* u, const Wanted& wanted);
  bool score_listed(const double* u, Index end);

  const Functions<double>& f_;
  Label* const scored_;
  Index count_ = 0, most_ = 0;  // of those
};

// Whether the costs name so few classes that knowing the likeliest nearly decides.
bool suits_screens(const Costs& costs, Index classes);

// The class of least cost for the centred row u, under such costs; -1 if the likeliest is not a
// plain answer. It overwrites some `scores`.
Index cheapest_beside(Label likeliest, const Costs& costs, const Functions<double>& f,
                      const double* u, double* scores);

}  // namespace fisherlda
