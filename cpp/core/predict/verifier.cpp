// On each axis, a class's centre has the variance psi and its rows add 1. Given the mean e of n of
// them, another is N(g e, s), with g = n psi / (1 + n psi) and s = 1 + psi / (1 + n psi). A
// stranger is N(0, 1 + psi). So the log-likelihood ratio of a row x is the sum over the axes of
//
//     (g / s) x e  -  g psi x^2 / (2 s (1 + psi))  -  (g e)^2 / (2 s)  +  log((1 + psi) / s) / 2.
#include "core/predict/verifier.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/packed_product.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/plans.hpp"
#include "core/statistics/size_groups.hpp"

namespace fisherlda {
namespace {

// Enrolled rows are taken in chunks of about this many coordinates, which bounds the memory.
constexpr Index kEnrolledChunk = 1 << 22;

// An error of this much in a ratio moves its probability by at most 5e-4.
constexpr double kMostRatioError = 2e-3;

// An axis with more between-class variance than this is steep: its terms would cancel too many
// digits. There the ratio is taken from the difference x - g e of each pair.
constexpr double kSteep = 1e6;

Vector positive_eigenvalues(const Model& m) {
  require(m.axes && m.axes.all->eigenvalues.size() > 0, "This model has no eigenvalues.");
  const auto kept = m.axes.all->eigenvalues.head(m.axes.all->kept);
  return kept.head(std::max<Index>((kept.array() > 0).count(), 1));
}

// The factors in the ratio, with a row for each of some counts n. The steep axes come first, and
// have factors of zero but for their g and s.
struct RatioTerms {
  RatioTerms(const Vector& psi, const Vector& counts)
      : steep((psi.array() > kSteep).count()),
        cross(counts.size(), psi.size()),
        row_squares(cross.rows(), cross.cols()),
        enrolled_squares(cross.rows(), cross.cols()),
        steep_g(counts.size(), steep),
        steep_inverse_s(counts.size(), steep),
        constants(counts.size()) {
    const auto p = psi.array();
    for (Index c = 0; c < counts.size(); ++c) {
      const auto g = (p / (p + 1 / counts[c])).eval(), s = (1 + p / (1 + counts[c] * p)).eval();
      const auto expanded = (p > kSteep).select(0.0, g / s).eval();
      cross.row(c) = expanded;
      row_squares.row(c) = -expanded * p / (2 * (1 + p));
      enrolled_squares.row(c) = -expanded * g / 2;
      steep_g.row(c) = g.head(steep);
      steep_inverse_s.row(c) = s.head(steep).inverse();
      constants[c] = ((1 + p) / s).log().sum() / 2;
    }
  }

  Index steep;
  Matrix cross, row_squares, enrolled_squares, steep_g, steep_inverse_s;
  Vector constants;
};

// The sum of a ratio's terms in absolute value is at most `magnitude`. Their roundings have random
// signs, so the error stays below this estimate, which is four times the likely one or more.
bool plan_float32_ratios(double magnitude, Index depth) {
  return std::sqrt(double(depth)) * kSingleEpsilon / 3 * magnitude <= kMostRatioError &&
         chosen(Path::float32_ratios);
}

// Throws if a row is so far out that its ratios could overflow `Out`.
template <class Out>
Matrix projected(const Predictor& projector, const Rows& rows, Span some) {
  Matrix u = uninitialized(some.size(), projector.columns(Output::projection));
  projector.evaluate(RowRange(rows, some), Output::projection, u.data());
  if (!(u.rowwise().squaredNorm().maxCoeff() < double(std::numeric_limits<Out>::max()) / 4))
    throw std::invalid_argument(
        "Some values are too large: their scores would overflow. Rescale the columns.");
  return u;
}

// Blocks are cut by the shape alone: enough of them for the threads, and whole strips of a product.
Index rows_to_a_block(Index rows) {
  return std::clamp<Index>(round_up(ceil_div(rows, 16), kPackedRows), kPackedRows, 4 * kPackedRows);
}

// The ratios against some enrolled rows, as one product of rows [x, 1, x^2 basis'] and enrolled
// rows [e g / s, the terms without x, the factors of x^2 in that basis]. Those factors are smooth
// in the count, so a short basis spans them however many counts there are.
class RatioProduct {
 public:
  RatioProduct(const Predictor& projector, const Vector& psi, const Rows& enrolled,
               const Vector& counts)
      : projector_(projector),
        enrolled_(enrolled),
        groups_(counts),
        terms_(psi, groups_.sizes),
        basis_(orthonormal_span(terms_.row_squares, 0)),
        in_basis_(product_nt(terms_.row_squares, basis_)),
        steep_inverse_totals_((1 + psi.head(terms_.steep).array()).inverse()),
        q_(psi.size()),
        depth_(q_ + 1 + basis_.rows()),
        usual_magnitude_(2 * psi.tail(q_ - terms_.steep).sum()) {}

  template <class Out>
  void score(const Rows& rows, Out* out, Index out_row) const {
    const Index step = rows_to_a_block(rows.count);
    std::vector<Span> blocks;
    for (Index b = 0; b * step < rows.count; ++b) blocks.push_back(piece(b, step, rows.count));
    if constexpr (std::is_same_v<Out, float>) {
      if (plan_float32_ratios(usual_magnitude_, depth_))
        blocks = score_in<float>(rows, blocks, out, out_row);
    }
    if (!blocks.empty()) score_in<double>(rows, blocks, out, out_row);
  }

 private:
  // One side of the product, and the most that one of its rows adds to a ratio's magnitude.
  struct Side {
    Matrix rows;
    double magnitude;
  };

  // Returns the blocks that T would not score closely enough.
  template <class T, class Out>
  std::vector<Span> score_in(const Rows& rows, std::vector<Span> blocks, Out* out,
                             Index out_row) const {
    PackedRows<T> packed(enrolled_.count, depth_);
    const Index step = rows_to_a_block(enrolled_.count);
    Vector magnitudes(ceil_div(enrolled_.count, step));
    Matrix steep_enrolled(enrolled_.count, terms_.steep);
    parallel_for(magnitudes.size(), [&](Index b) {
      const Matrix e = projected<Out>(projector_, enrolled_, piece(b, step, enrolled_.count));
      const Side side = enrolled_side(e, b * step);
      steep_enrolled.middleRows(b * step, e.rows()) = e.leftCols(terms_.steep);
      packed.set(b * step, side.rows);
      magnitudes[b] = side.magnitude;
    });
    const double largest = magnitudes.maxCoeff();
    parallel_for(Index(blocks.size()), [&](Index b) {
      const Side side = row_side(projected<Out>(projector_, rows, blocks[b]));
      if (std::is_same_v<T, float>) {
        if (!plan_float32_ratios(side.magnitude + largest, depth_)) return;
        note_taken(Path::float32_ratios);
      }
      Out* const block = out + blocks[b].begin * out_row;
      packed.multiply(side.rows, block, out_row);
      if (terms_.steep > 0)
        add_steep_axes(side.rows.leftCols(terms_.steep), steep_enrolled, block, out_row);
      blocks[b] = {};
    });
    blocks.erase(std::remove_if(blocks.begin(), blocks.end(), [](Span s) { return !s.size(); }),
                 blocks.end());
    return blocks;
  }

  template <class Out>
  void add_steep_axes(MatrixIn x, const Matrix& e, Out* out, Index out_row) const {
    for (Index i = 0; i < x.rows(); ++i) {
      checkpoint();
      const double stranger = x.row(i).cwiseAbs2().dot(steep_inverse_totals_);
      for (Index j = 0; j < e.rows(); ++j) {
        const Index c = groups_.of[j];
        const auto gaps = x.row(i) - e.row(j).cwiseProduct(terms_.steep_g.row(c));
        const double member = gaps.cwiseAbs2().dot(terms_.steep_inverse_s.row(c));
        out[i * out_row + j] += Out((stranger - member) / 2);
      }
    }
  }

  Side row_side(const Matrix& x) const {
    const Matrix squares = x.cwiseAbs2();
    Side side{Matrix(x.rows(), depth_), product_nt(squares, terms_.cross.bottomRows(1)).maxCoeff()};
    side.rows.leftCols(q_) = x;
    side.rows.col(q_).setOnes();
    if (basis_.rows() > 0) side.rows.rightCols(basis_.rows()) = product_nt(squares, basis_);
    return side;
  }

  // For the enrolled rows from `first` on.
  Side enrolled_side(const Matrix& e, Index first) const {
    Side side{Matrix(e.rows(), depth_), 0};
    for (Index j = 0; j < e.rows(); ++j) {
      const Index c = groups_.of[first + j];
      auto row = side.rows.row(j);
      row.head(q_) = e.row(j).cwiseProduct(terms_.cross.row(c));
      row[q_] = terms_.constants[c] + e.row(j).cwiseAbs2().dot(terms_.enrolled_squares.row(c));
      row.tail(basis_.rows()) = in_basis_.row(c);
      side.magnitude = std::max(side.magnitude, row.head(q_).dot(e.row(j)));
    }
    return side;
  }

  const Predictor& projector_;
  const Rows& enrolled_;
  const SizeGroups groups_;
  const RatioTerms terms_;
  const Matrix basis_, in_basis_;
  const Vector steep_inverse_totals_;  // 1 / (1 + psi)
  const Index q_, depth_;
  const double usual_magnitude_;  // of rows that follow the model
};

}  // namespace

Verifier::Verifier(const Model& m)
    : psi_(positive_eigenvalues(m)),
      projector_(projection_program(m.centre, m.axes.all->axes.topRows(psi_.size()),
                                    Vector::Zero(psi_.size()))),
      pair_constant_(RatioTerms(psi_, Vector::Ones(1)).constants[0]) {}

// With one row enrolled the ratio is a sum of squares of a + b and a - b, which is exactly
// symmetric and does not cancel where the rows are close.
template <class Out>
void Verifier::score_pairs(const Rows& a, const Rows& b, Out* out) const {
  require(a.count == b.count, "The pairs need as many rows on each side.");
  const auto p = psi_.array();
  const Vector by_difference = -p / (4 * (1 + p)), by_sum = p / (4 * (1 + p)) / (1 + 2 * p);
  const Index step = std::max(4 * kPackedRows, round_up((1 << 13) / a.width, kPackedRows));
  parallel_for(ceil_div(a.count, step), [&](Index block) {
    const Span some = piece(block, step, a.count);
    const Matrix u = projected<Out>(projector_, a, some), v = projected<Out>(projector_, b, some);
    for (Index i = 0; i < some.size(); ++i) {
      const double ratio = pair_constant_ + (u.row(i) + v.row(i)).cwiseAbs2().dot(by_sum) +
                           (u.row(i) - v.row(i)).cwiseAbs2().dot(by_difference);
      out[some.begin + i] = Out(ratio);
    }
  });
}

template <class Out>
void Verifier::score_matrix(const Rows& rows, const Rows& enrolled, const Vector& counts,
                            Out* out) const {
  require(counts.size() == enrolled.count && (counts.array() > 0).all(),
          "Each enrolled row needs a positive count.");
  const Index chunk_rows = round_up(ceil_div(kEnrolledChunk, psi_.size() + 8), kPackedRows);
  for (Index chunk = 0; chunk * chunk_rows < enrolled.count; ++chunk) {
    const Span columns = piece(chunk, chunk_rows, enrolled.count);
    const RowRange some(enrolled, columns);
    RatioProduct(projector_, psi_, some, counts.segment(columns.begin, columns.size()))
        .score(rows, out + columns.begin, enrolled.count);
  }
}

template void Verifier::score_pairs(const Rows&, const Rows&, float*) const;
template void Verifier::score_pairs(const Rows&, const Rows&, double*) const;
template void Verifier::score_matrix(const Rows&, const Rows&, const Vector&, float*) const;
template void Verifier::score_matrix(const Rows&, const Rows&, const Vector&, double*) const;

}  // namespace fisherlda
