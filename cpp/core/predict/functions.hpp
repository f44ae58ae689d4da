// A model's numbers, laid out for scoring.
#pragma once

#include "core/machine/simd.hpp"
#include "core/model/model.hpp"

namespace fisherlda {

template <class T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using VectorOf = Eigen::Matrix<T, 1, Eigen::Dynamic>;

// Linear functions of u: each row of `weights`, padded with zeros to whole vectors, plus a
// constant.
template <class T>
struct Affine {
  MatrixOf<T> weights;
  VectorOf<T> constants;

  Index size() const { return constants.size(); }
};

// Functions of u = x - centre. Function k is linear[k](u) - q / 2. The form q is the sum of the
// squares of `group` rows of `factors`: the k-th such group, or the only one.
template <class T>
struct Functions {
  Index width = 0, count = 0;
  VectorOf<T> centre;
  Affine<T> linear;  // it may have constants and no weights
  Affine<T> factors;
  Index group = 0;
  Indices depths;  // how many leading weights of each factor are not all zero

  // With `precisions`, one row to a group, q gains sum(precisions (u - means)^2), and all but the
  // last `added` of the group's squares are subtracted.
  MatrixOf<T> precisions, means;
  Index added = 0;

  Index groups() const { return group ? factors.size() / group : 0; }
  bool has_weights() const { return linear.weights.size() > 0; }
  Index multiplications() const { return linear.weights.size() + factors.weights.size(); }
  T sign(Index row) const { return precisions.size() > 0 && row % group < group - added ? -1 : 1; }
};

// Past the `count` classes may come the term that uncentred conventions add to each.
Functions<double> score_functions(const Model& m);
Functions<double> projection_functions(const Model& m);

// Minus half of q for each class.
Functions<double> distance_functions(const Model& m);

// One function: minus half of what the null space adds to every distance.
Functions<double> null_functions(const Model& m);

// The form q of a padded u, for a group.
double quadratic_form(const Functions<double>& f, const double* u, Index group);

// out[r] = u . rows[r], over a depth of whole vectors.
template <int Count>
FISHERLDA_INLINE void dots(const double* u, const double* rows, Index row_step, Index depth,
                           double* out) {
  using namespace simd;
  Vec<double> total[Count] = {};
  for (Index j = 0; j < depth; j += kLanes<double>) {
    const Vec<double> x = load(u + j);
    FISHERLDA_UNROLL
    for (int r = 0; r < Count; ++r)
      total[r] = simd::fma(x, load(rows + r * row_step + j), total[r]);
  }
  FISHERLDA_UNROLL
  for (int r = 0; r < Count; ++r) out[r] = sum(total[r]);
}

}  // namespace fisherlda
