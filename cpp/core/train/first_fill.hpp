// Fills missing cells column by column, with their class's mean. EM starts from that, and leaves it
// so in the columns about which the others can tell nothing.
#pragma once

#include "core/rows/sample.hpp"

namespace fisherlda {

enum class Filling {
  constant,          // the columns that are constant within each class
  constant_or_rare,  // and those seen in too few rows to regress on the other columns
  all,
};

// `x` has the cells of the sample's rows. With `by_class` a column is rare or not in each class
// apart. Returns K x d: what the filled cells' uncertainty adds to the diagonal of each class's
// scatter.
Matrix fill_with_means(Matrix& x, const Sample& sample, Filling which, bool by_class);

}  // namespace fisherlda
