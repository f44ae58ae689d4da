// The core's own checks, which need no Python and so also serve emulators and ThreadSanitizer.
// There is a file for each layer. Expected values come from plain Eigen algebra or from the
// textbook.
#pragma once

#include <random>

#include "core/rows/sample.hpp"

namespace fisherlda::checks {

bool enlist(void (*check)());
void expect(bool condition, const char* file, int line);

#define CHECK(name)                             \
  void name();                                  \
  const bool name##_is_enlisted = enlist(name); \
  void name()
#define EXPECT(...) expect(bool(__VA_ARGS__), __FILE__, __LINE__)

inline bool near(const Matrix& found, const Matrix& expected, double tolerance = 1e-9) {
  return found.rows() == expected.rows() && found.cols() == expected.cols() &&
         ((found - expected).array().abs() <= tolerance * expected.cwiseAbs().maxCoeff()).all();
}

template <class Error, class Call>
bool throws(const Call& call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

// Standard normal numbers that float32 holds exactly.
inline Matrix random_matrix(Index rows, Index cols, unsigned seed = 7) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Matrix m(rows, cols);
  for (Index i = 0; i < m.size(); ++i) m.data()[i] = std::round(normal(random) * 4096) / 4096;
  return m;
}

// Three overlapping classes that take turns. n must be a multiple of three.
struct Problem {
  static constexpr Index kClasses = 3;

  Problem(Index n, Index d) : x(random_matrix(n, d)), rows(x), labels(n) {
    for (Index i = 0; i < n; ++i) {
      labels[i] = Label(i % kClasses);
      for (Index j = labels[i]; j < d; j += kClasses) x(i, j) += 0.25;
    }
  }

  Sample sample() const { return {rows, labels.data(), nullptr, kClasses}; }

  Matrix means() const {
    Matrix means = Matrix::Zero(kClasses, x.cols());
    for (Index i = 0; i < x.rows(); ++i) means.row(labels[i]) += x.row(i);
    return means * kClasses / double(x.rows());
  }

  // Of class k, or of all if that is negative.
  Matrix scatter(Index k = -1) const {
    Matrix e = x - means()(labels, Eigen::placeholders::all);
    for (Index i = 0; k >= 0 && i < x.rows(); ++i) e.row(i) *= labels[i] == k;
    return e.transpose() * e;
  }

  Matrix x;
  const DenseRows rows;
  std::vector<Label> labels;
};

}  // namespace fisherlda::checks
