// How much closer a shrunk covariance fits its own rows than new ones, where their weights differ.
//
// Let row i have the share p_i of the unbiased covariance S and q_i of its class's weight, let
// Q = inv((1 - a) S + a I), and x = (1 - a) tr(Sigma Q) for the true covariance Sigma. In many
// dimensions the row's leverage is close to z_i = p_i x / (1 + p_i x), and so
//
//     (1 - a) tr(S Q) = h(x) = sum of (1 - q_i) z_i
//
// The left side is known, and gives x. Q damps the directions of heavy rows most, so a class's mean
// errs as that of (sum of z_i) / (sum of q_i z_i) rows. That is Kish's size at a = 1, and grows to
// the number of rows.
#pragma once

#include "core/statistics/statistics.hpp"

namespace fisherlda {

// With equal weights on v degrees of freedom, distance = 1 / (1 - h / v) and noise is its square.
struct Overfit {
  double distance;  // x / h: the squared distances of new rows, over those of the old
  double noise;     // 1 / h'(x): the same for the variance of a score
  Vector sizes;     // of each class's mean; empty where the rows weigh alike, and they are Kish's
};

// Statistics keep no single weights. So each class is taken to have heavy rows of one weight and
// light rows of another, in such numbers as give it its sample sizes.
class RowWeights {
 public:
  RowWeights(const Vector& shares, const Evidence& evidence);

  // The expected share of the true covariance in the weighted scatter about the class means.
  double retained() const { return retained_; }

  // The limit of h.
  double most_fitted() const { return most_fitted_; }

  // `fitted` is (1 - a) tr(S Q), which must be less than that.
  Overfit overfit(double fitted) const;

 private:
  struct Group {
    Index label;
    double rows, q, p;
  };

  Index classes_;
  std::vector<Group> groups_;
  double retained_ = 0, most_fitted_ = 0;
  bool are_equal_ = true;
};

}  // namespace fisherlda
