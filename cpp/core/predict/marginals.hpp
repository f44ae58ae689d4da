// Scores the rows that lack some cells, under the Gaussians of the columns that they have.
#pragma once

#include "core/machine/lazy.hpp"
#include "core/model/model.hpp"
#include "core/predict/request.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

class Predictor;

class Marginals {
 public:
  // The model must have its Gaussians.
  explicit Marginals(std::shared_ptr<const Model> model);

  // Answers for the chosen rows, and throws if one has no missing cell to explain why `whole` left
  // it over. Rows that lack the same columns share one solve.
  //
  // Their projection is the one to expect, given their cells. Their decisions have the level of the
  // row to expect, so that they can be compared with those of complete rows.
  void answer(const Predictor& whole, const Rows& rows, const Indices& chosen,
              const Request& request) const;

 private:
  struct Precisions;
  class Conditioned;
  class Solved;

  const std::shared_ptr<const Model> model_;
  const Lazy<std::shared_ptr<const Precisions>> precisions_;  // null where they cannot serve
};

}  // namespace fisherlda
