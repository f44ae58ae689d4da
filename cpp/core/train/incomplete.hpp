// Statistics from rows that lack some cells, by expectation and maximisation (EM). It supposes that
// whether a cell is missing does not depend on its own value.
//
// Each step fills the cells with their means given the row's class and its other cells, and adds
// their remaining covariance to the scatter. It goes by the covariance as the Spec regularises it,
// so without shrinkage the result is that of maximum likelihood.
#pragma once

#include "core/train/spec.hpp"

namespace fisherlda {

struct Completion {
  Matrix rows;  // with their cells filled
  Statistics statistics;
};

// The sample must have no row of weight zero.
Completion completion_of(const Sample& sample, const Spec& spec, bool per_class, const Warn& warn);

}  // namespace fisherlda
