// Calibration: the one temperature that gives held-out rows the least log loss. The rows must be
// distinct, or a row's copy would vouch for it.
#pragma once

#include "core/train/fit.hpp"

namespace fisherlda {

// Enough of the rows to fix a temperature to a few per cent; fewer, if the statistics' features or
// classes are very many.
Subsample calibration_rows(const Sample& distinct, const Statistics& s);

// Tempers the solution of `spec` on `s` by leaving each of `rows` out, with no refit. Returns false
// if that formula does not hold for the Spec, or for most of the rows.
bool temper_by_formula(Solution& solution, const Statistics& s, const Spec& spec,
                       const Sample& rows);

// By ten folds, for each of which `refit` makes the same kind of model, uncalibrated.
void temper_by_refits(Model& model, const Sample& distinct,
                      const std::function<Model(const Sample&)>& refit);

}  // namespace fisherlda
