// A model, lowered to the few steps that make its outputs. The scorers run a Program, and the C and
// ONNX exporters print one.
//
//     x -> [scaling] -> [basis] -> [reduction] -> less a centre
//       -> affine - forms / 2 -> reduce -> decide
//
// Scores are reduced by a softmax, and distances by their minimum. The costs decide.
#pragma once

#include "core/model/model.hpp"

namespace fisherlda {

// Linear functions of u: a row of `weights` and a constant for each. Here and below, rows are
// padded with zeros to whole vectors.
template <class T>
struct Affine {
  MatrixOf<T> weights;
  VectorOf<T> constants;

  Index size() const { return constants.size(); }
};

// Quadratic forms of u, one for each group of rows of `factors`. A factor's constant is minus its
// product with the group's mean, so that form g is
//
//     q = sum(precisions[g] (u - means[g])^2) + sum over the group's r of sign(r) factors[r](u)^2.
template <class T>
struct Forms {
  Affine<T> factors;
  Index group = 0;  // rows to a group; 0 if there are no forms
  Indices depths;   // of each factor, how many weights come before its trailing zeros

  MatrixOf<T> precisions, means;  // groups x width; `precisions` may be empty
  // With precisions, sign(r) is +1 for the last `added` rows of a group, and -1 for the others.
  Index added = 0;

  Index groups() const { return group ? factors.size() / group : 0; }
  T sign(Index row) const { return precisions.size() > 0 && row % group < group - added ? -1 : 1; }
};

// `count` functions of u = features - centre. Function k is linear[k](u) - q / 2, for the k-th form
// or the only one.
template <class T>
struct Functions {
  Index width = 0, count = 0;
  VectorOf<T> centre;
  Affine<T> linear;  // it may have constants and no weights
  Forms<T> forms;

  bool has_weights() const { return linear.weights.size() > 0; }
  Index multiplications() const { return linear.weights.size() + forms.factors.weights.size(); }

  // Whether `linear` has one more row: the common term, which decisions add to every class.
  bool has_common() const { return linear.size() > count; }
};

// The squared distance to class k is -2 (scales[k] halves[k] + departure). The functions give minus
// half of a squared distance, as scores do, so that the same scorers run them.
struct Distances {
  Functions<double> halves;
  std::optional<Functions<double>> departure;  // one function, from the null space
  Vector scales;                               // zero for a class that is infinitely far
  Matrix means;  // K x d, about which a distance is taken again if `halves` has cancelled
};

struct Program {
  std::optional<Expansion> expansion;
  Functions<double> scores;
  Costs costs;

  // Lowered when first needed; empty if the model has no axes, or no metric.
  Lazy<Functions<double>> projection;
  Lazy<Distances> distances;

  // For a model that is kept in its own rank, the coordinates that `scores` are taken of. The
  // projection and the distances are still of x.
  std::optional<Functions<double>> reduction = {};

  // If not null, the model whose Gaussians score the rows that lack cells. No exporter prints that.
  std::shared_ptr<const Model> marginalised = {};

  Index inputs() const {
    return expansion ? expansion->inputs : reduction ? reduction->width : scores.width;
  }
};

// Throws unless the model's parts fit together. The Program keeps the model for its lazy parts.
Program lower(std::shared_ptr<const Model> model);

// One that only projects: weights (x - centre) + constants.
Program projection_program(const Vector& centre, MatrixIn weights, Vector constants);

// With ramps in place of any splines, for a printer that cannot search for an interval.
Program with_ramps(Program p);

}  // namespace fisherlda
