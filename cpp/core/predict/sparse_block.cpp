#include "core/predict/sparse_block.hpp"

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
  SparseWeights w{&f, zeros(f.width, simd::padded(count)), Vector::Zero(simd::padded(count)),
                  Vector(f.forms.precisions.rows())};
  parallel_rows(f.width, count, [&](Span s) {
    auto rows = w.by_column.middleRows(s.begin, s.size());
    if (linear > 0)
      rows.leftCols(linear) = f.linear.weights.middleCols(s.begin, s.size()).transpose();
    if (count > linear)
      rows.middleCols(linear, count - linear) =
          f.forms.factors.weights.middleCols(s.begin, s.size()).transpose();
  });
  double largest = 0;
  for (Index j = 0; j < f.width; ++j) {
    w.of_zero -= f.centre[j] * w.by_column.row(j);
    largest = std::max(largest, std::abs(f.centre[j]) * w.by_column.row(j).cwiseAbs().maxCoeff());
  }
  for (Index g = 0; g < f.forms.precisions.rows(); ++g) {
    const Vector squares =
        (f.forms.means.row(g) + f.centre).cwiseAbs2().cwiseProduct(f.forms.precisions.row(g));
    w.forms_of_zero[g] = squares.sum();
    largest = std::max(largest, squares.maxCoeff());
  }
  if (!(largest <= kLargestOffset)) return std::nullopt;
  return w;
}

void SparseBlock::load(Span span) {
  span_ = span;
  products_ = w_.of_zero.replicate(span.size(), 1);
  for (Index r = 0; r < span.size(); ++r) {
    const Index row = rows_.number(span.begin + r), first = x_.starts[row];
    add_sparse_product(x_.values + first, x_.columns + first, x_.starts[row + 1] - first,
                       w_.by_column, products_.row(r).data());
  }
}

void SparseBlock::multiply(const Affine<double>& f, Span outputs, double* out, Index out_row,
                           Index lanes) const {
  const Index offset = &f == &w_.functions->linear ? 0 : w_.functions->linear.weights.rows();
  for (Index k = outputs.begin; k < outputs.end; ++k, out += out_row) {
    for (Index r = 0; r < lanes; ++r) out[r] = products_(std::min(r, span_.size() - 1), offset + k);
  }
}

void SparseBlock::diagonal_form(Index group, double* out) const {
  const Functions<double>& f = *w_.functions;
  for (Index r = 0; r < span_.size(); ++r) {
    const Index row = rows_.number(span_.begin + r);
    double q = w_.forms_of_zero[group];
    for (Index c = x_.starts[row]; c < x_.starts[row + 1]; ++c) {
      const Index j = x_.columns[c];
      q += f.forms.precisions(group, j) * x_.values[c] *
           (x_.values[c] - 2 * (f.forms.means(group, j) + f.centre[j]));
    }
    out[r] = q;
  }
}

}  // namespace fisherlda
