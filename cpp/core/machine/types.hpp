// The vocabulary that the whole core shares.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/machine/eigen.hpp"

#if __FINITE_MATH_ONLY__
#error "-ffast-math and -ffinite-math-only would delete the checks for NaN."
#endif

#define FISHERLDA_INLINE inline __attribute__((always_inline))

namespace fisherlda {

using Index = Eigen::Index;
using Label = std::int32_t;
using Indices = std::vector<Index>;

// Observations, means and directions are all rows, so everything is row-major, as in NumPy.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::Matrix<double, 1, Eigen::Dynamic>;
template <class T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using VectorOf = Eigen::Matrix<T, 1, Eigen::Dynamic>;
using MatrixIn = const Eigen::Ref<const Matrix>&;
using MatrixOut = Eigen::Ref<Matrix>;
using SharedMatrix = std::shared_ptr<const Matrix>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kSingleEpsilon = std::numeric_limits<float>::epsilon();

struct Span {
  Index begin, end;
  Index size() const { return end - begin; }
};

constexpr Index ceil_div(Index n, Index step) { return (n + step - 1) / step; }
constexpr Index round_up(Index n, Index step) { return ceil_div(n, step) * step; }

// The i-th piece of [0, total) cut into pieces of `step`.
inline Span piece(Index i, Index step, Index total) {
  return {std::min(i * step, total), std::min((i + 1) * step, total)};
}

// begin, begin + 1, ..., end - 1
inline Indices numbers_in(Span span) {
  Indices all(span.size());
  std::iota(all.begin(), all.end(), span.begin);
  return all;
}

// The numbers below `count` that are not among `ascending`.
inline Indices other_numbers(const Indices& ascending, Index count) {
  Indices others;
  auto next = ascending.begin();
  for (Index i = 0; i < count; ++i) {
    if (next != ascending.end() && *next == i) {
      ++next;
    } else {
      others.push_back(i);
    }
  }
  return others;
}

// Each i with v[i] > 0, ascending.
inline Indices where_positive(const Vector& v) {
  Indices found;
  for (Index i = 0; i < v.size(); ++i) {
    if (v[i] > 0) found.push_back(i);
  }
  return found;
}

// x * 0 is NaN unless x is finite. So this takes one vectorised sum, and no branch for each cell.
template <class Cells>
bool cells_are_finite(const Cells& m) {
  return (m.array() * 0).sum() == 0;
}

inline SharedMatrix share(Matrix&& m) { return std::make_shared<const Matrix>(std::move(m)); }

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace fisherlda
