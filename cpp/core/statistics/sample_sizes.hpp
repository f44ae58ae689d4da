// How many rows a class has, when their weights differ.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// Two of Hill's numbers for each class. Both are the number of rows if those weigh alike, and zero
// if there are none.
struct SampleSizes {
  Vector kish;  // (sum of weights)^2 / (sum of their squares): what a mean is worth
  Vector hill;  // (sum of their roots)^2 / (sum of weights), which makes more of the light rows
};

// Adds up sets of rows, each with its share of its class's weight and its own sizes.
class SampleSizeSums {
 public:
  explicit SampleSizeSums(Index classes) : squares_(Vector::Zero(classes)), roots_(squares_) {}

  void add(Index k, double share, double kish = 1, double hill = 1) {
    squares_[k] += share * share / kish;
    roots_[k] += std::sqrt(share * hill);
  }

  SampleSizes sizes() const {
    return {(squares_.array() > 0).select(squares_.cwiseInverse(), 0.0), roots_.cwiseAbs2()};
  }

 private:
  Vector squares_, roots_;
};

}  // namespace fisherlda
