// An additive spline basis, linear beyond the knots.
//
// Each column contributes itself and its B-splines but for the first and the last. That spans the
// same functions up to a constant, and leaves the linear one a coefficient with no penalty at all.
#include <array>

#include "core/machine/memory.hpp"
#include "core/maps/bases.hpp"

namespace fisherlda {
namespace {

constexpr int kHighestDegree = 5;

// Beside a wild outlier a spline can be so small that its square underflows.
constexpr double kNegligible = 1e-100;

// [r][p] is the coefficient of t^p in the r-th B-spline that is not zero on an interval, where t
// runs from 0 to 1 across it.
using Piece = std::array<std::array<double, kHighestDegree + 1>, kHighestDegree + 1>;

// The Cox-de Boor recurrence, carried out on polynomials, with the end knots repeated.
Piece b_splines(const std::vector<double>& knots, Index interval, int degree) {
  const double left = knots[interval], width = knots[interval + 1] - left;
  const auto knot = [&](Index offset) {
    return (knots[std::clamp<Index>(interval + offset, 0, Index(knots.size()) - 1)] - left) / width;
  };
  Piece lower{};
  lower[0][0] = 1;
  for (int q = 1; q <= degree; ++q) {
    Piece higher{};
    for (int r = 0; r < q; ++r) {
      const double from = knot(r - q + 1), to = knot(r + 1);
      for (int p = 0; p < q; ++p) {
        const double c = lower[r][p] / (to - from);
        higher[r][p] += c * to;
        higher[r][p + 1] -= c;
        higher[r + 1][p] -= c * from;
        higher[r + 1][p + 1] += c;
      }
    }
    lower = higher;
  }
  return lower;
}

double slope_at_end(const Piece& piece, int r) {
  double slope = 0;
  for (int p = 1; p <= kHighestDegree; ++p) slope += p * piece[r][p];
  return slope;
}

struct Column {
  Index input, first, size;  // its outputs are [first, first + size)
  std::vector<double> knots, inverse_widths;
  std::vector<Piece> pieces;  // none if the column has two values, and so only a linear term
};

class SplineMap final : public FeatureMap {
 public:
  SplineMap(const Matrix& knots, int degree) : degree_(degree) {
    require(degree >= 1 && degree <= kHighestDegree, "A spline's degree must be from 1 to 5.");
    inputs = knots.rows();
    for (Index j = 0; j < inputs; ++j) {
      Column c{j, outputs, 1, {knots.row(j).begin(), knots.row(j).end()}, {}, {}};
      require(std::is_sorted(c.knots.begin(), c.knots.end()), "The knots are not in order.");
      c.knots.erase(std::unique(c.knots.begin(), c.knots.end()), c.knots.end());
      const Index intervals = Index(c.knots.size()) - 1;
      if (intervals < 1) continue;
      if (intervals > 1) c.size = intervals + degree - 1;
      outputs += c.size;
      columns_.push_back(std::move(c));
    }
    require_basis_size(double(outputs));
    outputs = std::max<Index>(outputs, 1);  // a zero, if every column is constant
    for (Column& c : columns_) {
      for (Index i = 0; c.size > 1 && i + 1 < Index(c.knots.size()); ++i) {
        c.pieces.push_back(b_splines(c.knots, i, degree));
        c.inverse_widths.push_back(1 / (c.knots[i + 1] - c.knots[i]));
      }
    }
  }

  void expand(const double* x, Index x_row, Index count, Span columns, double* out,
              Index out_row) const override {
    for (Index i = 0; i < count; ++i) std::fill_n(out + i * out_row, columns.size(), 0.0);
    static constexpr decltype(&evaluate<1>) kByDegree[] = {evaluate<1>, evaluate<2>, evaluate<3>,
                                                           evaluate<4>, evaluate<5>};
    for (const Column& c : columns_) {
      if (c.first >= columns.end || c.first + c.size <= columns.begin) continue;
      kByDegree[degree_ - 1](c, x + c.input, x_row, count, columns, out, out_row);
    }
  }

  // The integral of the squared second derivative, with each interval counted as one unit long so
  // that the penalty is the same in any units and where the knots crowd. For degree 1 it is the
  // sum of the squared changes of slope.
  Matrix roughness() const override {
    Matrix omega = zeros(outputs, outputs);
    for (const Column& c : columns_) {
      Matrix all = Matrix::Zero(c.size + 1, c.size + 1);
      for (Index i = 0; i < Index(c.pieces.size()); ++i) {
        if (degree_ > 1) {
          all.block(i, i, degree_ + 1, degree_ + 1) += curvature(c.pieces[i]);
        } else if (i > 0) {
          const double before = c.inverse_widths[i - 1], after = c.inverse_widths[i];
          const Eigen::Vector3d kink =
              Eigen::Vector3d(before, -before - after, after) * 2 / (before + after);
          all.block<3, 3>(i - 1, i - 1) += kink * kink.transpose();
        }
      }
      omega.block(c.first + 1, c.first + 1, c.size - 1, c.size - 1) =
          all.block(1, 1, c.size - 1, c.size - 1);
    }
    return omega;
  }

  std::vector<SplinePolynomials> polynomials(MatrixIn weights) const {
    std::vector<SplinePolynomials> all;
    for (const Column& c : columns_) {
      SplinePolynomials& own = all.emplace_back(SplinePolynomials{c.input, c.knots, {}});
      for (std::size_t i = 0; i + 1 < c.knots.size(); ++i) {
        Matrix& a = own.intervals.emplace_back(zeros(c.size > 1 ? degree_ : 1, weights.rows()));
        const double share = (c.knots[i + 1] - c.knots[i]) / (c.knots.back() - c.knots.front());
        a.row(0) = share * weights.col(c.first).transpose();
        for (int r = 0; r <= degree_; ++r) {
          const Index spline = Index(i) + r;
          for (int p = 1; spline > 0 && spline < c.size && p <= degree_; ++p)
            a.row(p - 1) += c.pieces[i][r][p] * weights.col(c.first + spline).transpose();
        }
      }
    }
    return all;
  }

 private:
  template <int Degree>
  static void evaluate(const Column& c, const double* x, Index x_row, Index count, Span columns,
                       double* out, Index out_row) {
    const Index last = Index(c.pieces.size()) - 1, base = c.first - columns.begin;
    const Index lowest = std::max<Index>(base + 1, 0);
    const Index end = std::min(base + c.size, columns.size());
    const double low = c.knots.front(), inverse_range = 1 / (c.knots.back() - low);
    for (; count > 0; --count, x += x_row, out += out_row) {
      const double value = *x;
      if (base >= 0) out[base] = (value - low) * inverse_range;
      if (last < 0) continue;
      Index i = 0;
      for (Index k = 1; k <= last; ++k) i += value >= c.knots[k];
      const double t = (value - c.knots[i]) * c.inverse_widths[i];
      const double within = std::min(std::max(t, 0.0), 1.0);
      const Piece& piece = c.pieces[i];
      for (int r = 0; r <= Degree; ++r) {
        double y = piece[r][Degree];
        for (int p = Degree - 1; p >= 0; --p) y = y * within + piece[r][p];
        if (t != within) y += (t - within) * (t < 0 ? piece[r][1] : slope_at_end(piece, r));
        const Index j = base + i + r;
        if (j >= lowest && j < end) out[j] = std::abs(y) < kNegligible ? 0 : y;
      }
    }
  }

  Matrix curvature(const Piece& piece) const {
    Matrix products = Matrix::Zero(degree_ + 1, degree_ + 1);
    for (int p = 2; p <= degree_; ++p) {
      for (int q = 2; q <= degree_; ++q) {
        const double integral = double(p * (p - 1) * q * (q - 1)) / (p + q - 3);
        for (int r = 0; r <= degree_; ++r) {
          for (int s = 0; s <= degree_; ++s) products(r, s) += integral * piece[r][p] * piece[s][q];
        }
      }
    }
    return products;
  }

  int degree_;
  std::vector<Column> columns_;
};

}  // namespace

std::shared_ptr<FeatureMap> map_of(const Splines& basis) {
  return std::make_shared<SplineMap>(basis.knots, basis.degree);
}

std::vector<SplinePolynomials> spline_polynomials(const Splines& splines, MatrixIn weights) {
  return SplineMap(splines.knots, splines.degree).polynomials(weights);
}

}  // namespace fisherlda
