// Temperature scaling: the one divisor of the log-likelihoods that gives held-out rows the least
// log loss.
#pragma once

#include "core/heldout/held_out.hpp"

namespace fisherlda {

struct Calibration {
  double temperature = kNaN;  // NaN if the rows say nothing about it
  double loss = kInfinity;    // the mean log loss at that temperature
  double brier = kInfinity;
  double information = 0;   // one over the variance of the temperature's logarithm
  double offset_share = 0;  // of the full offsets of unequal_classes.hpp

  // Gives this temperature, and its offsets, to a model whose classes have these counts. If the
  // model has a temperature from tuning, the two logarithms are averaged by their information.
  void apply(Model& model, const Vector& counts) const;
};

// `rows` give the labels and weights, and `shares` the priors. Rows of NaN are passed over.
//
// Half a row more is counted as wrong by a smallish margin, as in Platt's scaling. So separable
// classes give a finite temperature, at which n rows justify odds of about 2 n to one.
Calibration best_temperature(const Matrix& likelihoods, const Sample& rows, const Vector& shares);

// The same, with such offsets as unequal classes need: enough that the temperature costs the rows
// no accuracy, and more if that lowers the loss.
Calibration best_calibration(const Matrix& likelihoods, const Sample& rows, const Vector& shares);

}  // namespace fisherlda
