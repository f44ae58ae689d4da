#include "core/predict/sparse_weights.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/sparse_product.hpp"

namespace fisherlda {
namespace {

// A product of one weight with the centre that is larger than this costs a score its ninth digit.
constexpr double kLargestOffset = 1e6;

}  // namespace

std::optional<SparseWeights> SparseWeights::of(const Functions<double>& f) {
  const Index linear = f.linear.weights.rows(), count = linear + f.forms.factors.size();
  const Matrix& factors = f.forms.factors.weights;
  Matrix stacked;
  if (linear > 0 && count > linear) {
    stacked = uninitialized(count, factors.cols());
    stacked << f.linear.weights, factors;
  }
  const Matrix& all = count == linear ? f.linear.weights : linear == 0 ? factors : stacked;
  SparseWeights w{&f, transposed(all.leftCols(f.width), simd::padded(count)),
                  Vector::Zero(simd::padded(count)), Vector(f.forms.precisions.rows())};
  w.of_zero.head(count) = -product_nt(f.centre, all);
  const Vector sizes = reduce_columns(count, f.width, 0, [&](auto size, Index r, Span j) {
    size = size.cwiseMax(all.row(r).segment(j.begin, j.size()).cwiseAbs());
  });
  double largest = sizes.cwiseProduct(f.centre.head(f.width).cwiseAbs()).maxCoeff();
  for (Index g = 0; g < f.forms.precisions.rows(); ++g) {
    const Vector squares =
        (f.forms.means.row(g) + f.centre).cwiseAbs2().cwiseProduct(f.forms.precisions.row(g));
    w.forms_of_zero[g] = squares.sum();
    largest = std::max(largest, squares.maxCoeff());
  }
  if (!(largest <= kLargestOffset)) return std::nullopt;
  return w;
}

void SparseWeights::multiply(const SparseRows& x, Index row, double* products) const {
  const Index first = x.starts[row];
  Eigen::Map<Vector>(products, of_zero.size()) = of_zero;
  add_sparse_product(x.values + first, x.columns + first, x.starts[row + 1] - first, by_column,
                     products);
}

double SparseWeights::diagonal_form(const SparseRows& x, Index row, Index group) const {
  const Functions<double>& f = *functions;
  if (f.forms.precisions.size() == 0) return 0;
  double q = forms_of_zero[group];
  for (Index c = x.starts[row]; c < x.starts[row + 1]; ++c) {
    const Index j = x.columns[c];
    q += f.forms.precisions(group, j) * x.values[c] *
         (x.values[c] - 2 * (f.forms.means(group, j) + f.centre[j]));
  }
  return q;
}

}  // namespace fisherlda
