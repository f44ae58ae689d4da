// Probabilistic LDA from class statistics.
#pragma once

#include "core/model/model.hpp"
#include "core/solve/two_covariances.hpp"

namespace fisherlda {

struct PldaSpec {
  Index components = 0;  // the rank of B; 0 for as many as the classes and the columns allow
  Convergence convergence;
};

struct Plda {
  // It only projects: about the mean, onto axes that make W the identity and B the diagonal of
  // their eigenvalues. Along the axes beyond the kept ones, B's variance counts as W's.
  Model model;
  Index iterations;
  bool converged;
};

// Why these statistics cannot be fitted, or null if they can.
const char* plda_obstacle(const Statistics& s);

// Throws if there is an obstacle.
Plda train_plda(const Statistics& s, const PldaSpec& spec);

// W and B, each d x d, of the model that was trained on these statistics.
std::pair<Matrix, Matrix> plda_covariances(const Statistics& s, const Model& model);

}  // namespace fisherlda
