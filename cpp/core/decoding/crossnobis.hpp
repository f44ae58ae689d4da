// Cross-validated Mahalanobis distances between classes.
#pragma once

#include "core/rows/trials.hpp"

namespace fisherlda {

// With g_a the gap between two classes' means in partition a, P the precision of the noise and d
// the number of features, their distance is the mean of g_a P g_b' / d over all a != b. It is taken
// for each task. A trial's cell is its class times `partitions` plus its partition.
// Without a precision, that of the residuals within the cells is used, shrunk by OAS; where those
// are few, that of the other partitions' residuals about the class means. A searchlight's precision
// is one row, its diagonal. The result has a row for each pair of classes.
Matrix crossnobis(const Trials& trials, const Label* cells, Index classes, Index partitions,
                  const Matrix& precision);

}  // namespace fisherlda
