// From rows to a model: the statistics, the fit, and the choices that held-out rows make.
#pragma once

#include "core/train/fit.hpp"

namespace fisherlda {

struct Trained {
  Statistics statistics;
  Solution model;
  bool needs_refits = false;  // the temperature that was asked for could not be found without them
};

// With `wants_classes` the scatter of each class is kept, where that is affordable.
Trained train(const Sample& sample, const Spec& spec, bool wants_classes = false);

// The same from the statistics of `sample`.
Trained train(const Sample& sample, Statistics s, const Spec& spec);

// Enough of the distinct rows to fix a temperature to a few per cent; fewer, if the statistics'
// features or classes are very many.
Subsample calibration_rows(const Sample& distinct, const Statistics& s);

// Tempers a fresh model by the held-out scores of those rows.
void calibrate(Trained& trained, const Sample& rows);

}  // namespace fisherlda
