// The costs of misclassification, and the class of least expected cost.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// A wrong answer costs 1 and a right one 0, unless the pair is named. Among many classes only the
// named pairs are kept, so that time and memory follow their number.
//
// With probabilities p, the expected cost of answering j is then 1 less its gain,
//
//     gain[j] = p[j] - sum over the pairs (i, j) of p[i] * (their cost less the usual one).
//
// Among the plain answers, which no pair names, the likeliest has the most gain.
class Costs {
 public:
  Costs() = default;

  // From a matrix, [true, predicted], or from rows of (true, predicted, cost). Throws unless they
  // suit so many classes.
  Costs(Index classes, Matrix matrix, Matrix pairs);

  // At most one is not empty. The pairs are in the order of the predicted class, then of the true.
  Matrix matrix, pairs;

  explicit operator bool() const { return matrix.size() > 0 || pairs.size() > 0; }
  double of(Index truth, Index answer) const;

  // The first class of least expected cost, or without costs of the highest score. The scores are
  // log-probabilities but for a constant, and are overwritten.
  Label decide(double* scores, Index classes) const;

  // The same for pairs, where `scores` need hold only the `involved` classes and `plain`, the
  // likeliest plain answer. That is negative if there is none.
  Label decide_among(double* scores, Index plain) const;

  // The pairs, by their predicted class. A slot is a place in `involved`.
  struct Term {
    Index slot;
    double excess;  // over the usual cost
  };
  struct Answer {
    Index slot;
    std::vector<Term> terms;
  };
  Indices involved;  // the classes that some pair names, ascending
  std::vector<Answer> answers;
  std::vector<bool> is_plain;

 private:
  void index_pairs(Index classes);
};

}  // namespace fisherlda
