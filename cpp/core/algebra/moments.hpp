// The streaming kernel: sums and sums of products of shifted rows, in one pass.
#pragma once

#include "core/rows/sample.hpp"

namespace fisherlda {

// With r = x - shift[class] for each row x of weight w.
struct Moments {
  Vector counts;                 // sum of w, by class
  Matrix sums;                   // sum of w r, by class
  std::vector<Matrix> products;  // sum of w r'r, over all classes or by class: lower triangles

  // For other rows about the same shifts. Moments that were made empty are those of no rows.
  Moments& operator+=(const Moments& other);
};

// Products within one panel of rows are taken in T, and everything else in float64. The rows of
// `shifts`, and of the results, are padded to whole vectors.
template <class T>
Moments moments(const Sample& sample, const Matrix& shifts, bool per_class);

// Whether integer_moments serves: unweighted, contiguous rows of 8-bit or 16-bit integers, and wide
// enough.
bool plan_integer_products(const Sample& sample);

// The pooled moments, in integer arithmetic and so exactly. It sets `shifts` to whole numbers near
// the mean of all the rows, or of each class.
Moments integer_moments(const Sample& sample, Matrix& shifts);

// K x padded(d): the plain sum of the rows of each class, with no shift and no products.
Matrix integer_sums(const Sample& sample);

}  // namespace fisherlda
