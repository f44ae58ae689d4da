// What a temperature does to classes of unequal size, and the offsets that undo it.
//
// A small class's mean is the noisier, so new rows lie farther from it, and its score is too low.
// That does little harm beside large log-likelihoods. But once those are divided by a high
// temperature, the log prior counts against the class a second time, and with many features it is
// never predicted.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// From 0 to 1: how far the sizes differ enough to call for offsets. Up to a ratio of 1.5 they do
// not.
double inequality(const Vector& counts);

// The temperature that tuning estimates, and what its offsets go by.
struct TunedTemperature {
  double value = 1;
  double flattening = 1;  // the part of it that allows for heavy tails
  double neutral = 1;     // and the part that must change no prediction
  Vector biases;          // how far its mean's error lowers each class's log-likelihood

  // With many features a bias can be far more than the offsets make up. This raises the temperature
  // until what is left is small. `counts` are the classes' weights.
  void bound_biases(const Vector& counts);

  // Empty if there is nothing to undo.
  Vector offsets(const Vector& counts) const;
};

// The offsets at a calibrated temperature: a share of the largest, with which a model whose priors
// are its classes' shares predicts as it does at 1; or if they are more, those that tuning gave it.
Vector calibrated_offsets(const Vector& counts, double temperature, double share,
                          const Vector& tuned_offsets, double tuned_temperature);

}  // namespace fisherlda
