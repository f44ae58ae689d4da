// A row such as (1e20, ..., 1e20) adds so much to a scatter that what the other rows added is lost
// in its rounding. The columns then look like copies of each other, and no rule can recover them.
//
// Statistics note the columns that such rows swamp, in `Statistics::ordinary`. Whether those have
// kept their directions is judged when a model is solved, so the verdict is the same however the
// rows were cut into chunks. Only what no stream is likely to outgrow is refused sooner. A fold has
// fewer ordinary rows than the whole, so it is allowed more, and its caller judges the whole.
#pragma once

#include "core/rows/sample.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// Whether the scatter is large enough for a fill value. It is cheap, and false for most data.
bool could_hold_fill(const Statistics& s);

// Whether these rows may hold one, from their columns' variances or any that are larger.
bool may_hold_fill(const Rows& rows, const Vector& variances);

// The rows of `sample` that swamp the others in its statistics `s`, ascending; often none.
Indices far_rows(const Statistics& s, const Sample& sample);

// Notes the columns of `s` in which `part`, some of its rows, is swamped.
void note_swamped_columns(Statistics& s, const Statistics& part);

// Notes what the statistics of a and b together show. `gaps` lie between their class means.
void note_swamped_columns(Statistics& s, const Statistics& a, const Statistics& b,
                          const Matrix& gaps);

// The standardised variance down to which the rank rule keeps directions: that of rounding, or
// less for a fold with fill values.
double least_variance(const Statistics& s);

// Throws if the noted columns have lost a direction that even a thousand rows would not restore.
// The error names `row`, unless that is negative.
void refuse_hopeless_fill(const Statistics& s, Index row = -1);

// The noted columns that are swamped in a scatter of this total weight: the pooled or a class's.
Indices swamped_columns(const Statistics& s, const Scatter& scatter, double weight);

// Throws if those have lost a direction.
void refuse_fill_values(const Statistics& s, const Scatter& scatter, double weight);

}  // namespace fisherlda
