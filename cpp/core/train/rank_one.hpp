// LDA's scores, kept up to date as rows arrive.
//
// The covariance is a multiple of S + lambda I, for the pooled scatter S. A row adds g g' to S and
// moves one mean, so R = inv(S + lambda I) loses a term h h' (Sherman and Morrison). The terms are
// kept as a list, in a basis in which the first S is the identity, or with a ridge tridiagonal. So
// a step copies nothing large, and leaves the value before it as it was.
//
// Shrinkage makes lambda grow with every row, which is no change of low rank. So R is kept for a
// few values of lambda, the Chebyshev points of the range to come, and is interpolated between
// them.
//
// After some hundreds of rows the list is full, and its owner starts again from the statistics. So
// rounding never builds up.
#pragma once

#include "core/covariance/covariance.hpp"
#include "core/statistics/stream.hpp"

namespace fisherlda {

class RankOneUpdates {
 public:
  // The most rows that it follows.
  static Index capacity(Index features) { return std::clamp<Index>(features / 3, 48, 512); }

  // For a rule with no more than a fixed shrinkage towards the identity, and a ridge. `growth` is
  // the share by which a row is expected to add to the weight. Nothing where updates could lose
  // digits, or where the rank rule might come to another verdict.
  static std::optional<RankOneUpdates> start(std::shared_ptr<const Statistics> s,
                                             const CovarianceRule& rule, double growth);

  void decay(double factor);
  bool add(const StreamRow& row);  // false if it cannot, which spoils it

  Index features() const { return diagonal_.size(); }
  // About how many rows it scores in the time that solving the statistics takes.
  Index rows_for_a_solve() const;

  const Vector& counts() const { return counts_; }

  // What turns the state into scores under some rule and priors.
  struct Scoring {
    Vector mixture;    // the weight of each kept R, over the covariance's multiple
    Vector constants;  // K
  };

  // Nothing if the rule is another, or lambda has left its range.
  std::optional<Scoring> scoring(const CovarianceRule& rule, const Vector& priors) const;

  // A row for each of `rows`, with room for whole vectors. Nothing if a row is not finite, or
  // breaks a relation between columns that the training rows keep.
  std::optional<Matrix> scores(const Scoring& scoring, const Rows& rows) const;

 private:
  struct Basis;
  struct MovedMean {
    Label k;
    Vector x, z;  // in the columns, and in the basis
  };

  // The covariance is multiple (S + lambda I).
  struct Shape {
    double multiple, lambda;
  };
  double size() const;
  Shape shape(const CovarianceRule& rule) const;

  std::optional<Matrix> in_basis(const Matrix& u) const;
  Matrix solved(const Matrix& z) const;
  Matrix times_means(const Matrix& v) const;

  std::shared_ptr<const Basis> basis_;
  std::vector<SharedMatrix> terms_;  // each has an h for every lambda
  std::vector<std::shared_ptr<const MovedMean>> moved_;
  Matrix forms_;  // m'R m, for each lambda and each mean m

  // A decay leaves the old weights as they are, and multiplies those of later rows by this instead.
  double inflation_ = 1;
  Vector counts_, diagonal_;  // of S
  double squares_ = 0;        // of the weights
  bool relative_ = false, copies_matter_ = false;
};

}  // namespace fisherlda
