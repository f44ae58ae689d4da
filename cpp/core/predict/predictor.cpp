// Building a predictor, and scoring one row.
#include "core/predict/predictor.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

using namespace simd;
constexpr Index kW = kLanes<double>;

Matrix padded_rows(MatrixIn m) {
  Matrix result = zeros(m.rows(), padded(m.cols()));
  result.leftCols(m.cols()) = m;
  return result;
}

// out[r] = u . rows[r], over a depth of whole vectors.
template <int Count>
FISHERLDA_INLINE void dots(const double* u, const double* rows, Index row_step, Index depth,
                           double* out) {
  Vec<double> total[Count] = {};
  for (Index j = 0; j < depth; j += kW) {
    const Vec<double> x = load(u + j);
    FISHERLDA_UNROLL
    for (int r = 0; r < Count; ++r)
      total[r] = simd::fma(x, load(rows + r * row_step + j), total[r]);
  }
  FISHERLDA_UNROLL
  for (int r = 0; r < Count; ++r) out[r] = sum(total[r]);
}

}  // namespace

Predictor::Predictor(Coefficients c) : map_(c.map), width_(c.centre.size()), bias_(c.bias) {
  const auto fits = [&](const auto& m) { return m.size() == 0 || m.cols() == width_; };
  const bool linear = c.factors.size() == 0;
  require(width_ > 0 && classes() > 1 && (!map_ || map_->outputs == width_) && fits(c.weights) &&
              fits(c.common) && fits(c.axes) && fits(c.means) && fits(c.factors) &&
              fits(c.precisions) && c.origin.size() == c.axes.rows() &&
              (linear ? c.weights : c.means).rows() == classes() &&
              (linear ? c.weights : c.means).size() > 0 && c.factors.rows() % classes() == 0 &&
              (c.precisions.size() == 0 || c.precisions.rows() == classes()),
          "The model's arrays do not fit together.");
  centre_ = padded_rows(c.centre);
  projection_ = {padded_rows(c.axes), c.origin};
  if (linear) {
    scores_ = {padded_rows(c.weights), bias_};
  } else {
    prepare_quadratic(c);
  }
  if (c.common.size() > 0 && classes() > 2) {
    common_ = {padded_rows(c.common), Vector::Constant(1, c.common.dot(c.centre) / 2)};
  }
  if (!map_ && precisions_.size() == 0) {
    screen_ = Screen::of(scores_, centre_, bias_, width_, factor_rows_);
  }
}

void Predictor::prepare_quadratic(const Coefficients& c) {
  factor_rows_ = c.factors.rows() / classes();
  means_ = padded_rows(Matrix(c.means.rowwise() - c.centre));
  precisions_ = padded_rows(c.precisions);
  scores_ = {padded_rows(c.factors), Vector(c.factors.rows())};
  depths_.resize(c.factors.rows());
  parallel_rows(c.factors.rows(), width_, [&](Span rows) {
    for (Index r = rows.begin; r < rows.end; ++r) {
      scores_.constants[r] = -scores_.weights.row(r).dot(means_.row(r / factor_rows_));
      Index depth = width_;
      while (depth > 1 && c.factors(r, depth - 1) == 0) --depth;
      depths_[r] = depth;
    }
  });
  depths_.back() = width_;  // every column must reach a score, so that a NaN in it shows
}

Index Predictor::columns(Output output) const {
  if (output == Output::projection) return projection_.constants.size();
  return output == Output::decisions && classes() == 2 ? 1 : classes();
}

// The row, its features if there is a map, and the scores.
Index Predictor::scratch_size() const {
  return padded(inputs()) + (map_ ? padded(width_) : 0) + padded(classes());
}

bool Predictor::score_features(double* u, double* scores) const {
  const Index size = padded(width_), count = classes();
  for (Index j = 0; j < size; j += kW) store(u + j, load(u + j) - load(centre_.data() + j));
  const double* const weights = scores_.weights.data();
  if (quadratic()) {
    for (Index k = 0; k < count; ++k) {
      double q = 0;
      const Index end = (k + 1) * factor_rows_;
      for (Index r = k * factor_rows_; r < end;) {
        double z[4];
        const Index rows = r + 4 <= end ? 4 : 1;
        const Index depth = *std::max_element(&depths_[r], &depths_[r] + rows);
        (rows == 4 ? dots<4> : dots<1>)(u, weights + r * size, size, depth, z);
        for (Index i = 0; i < rows; ++i, ++r) q += std::pow(z[i] + scores_.constants[r], 2);
      }
      if (precisions_.size() > 0) {
        q = (Eigen::Map<Vector>(u, size) - means_.row(k)).cwiseAbs2().dot(precisions_.row(k)) - q;
      }
      scores[k] = -0.5 * q;
    }
  } else {
    Index k = 0;
    for (; k + 4 <= count; k += 4) dots<4>(u, weights + k * size, size, size, scores + k);
    for (; k + 2 <= count; k += 2) dots<2>(u, weights + k * size, size, size, scores + k);
    if (k < count) dots<1>(u, weights + k * size, size, size, scores + k);
  }
  bool finite = true;
  for (Index k = 0; k < count; ++k) {
    finite &= std::isfinite(scores[k]);
    scores[k] += bias_[k];
  }
  return finite;
}

double* Predictor::scores_one(double* scratch) const {
  double* u = scratch;
  if (map_) {
    if (!Eigen::Map<Vector>(scratch, inputs()).allFinite()) return nullptr;
    u += padded(inputs());
    map_->apply(scratch, 0, 1, {0, width_}, u, 0);
    std::fill(u + width_, u + padded(width_), 0.0);
  }
  double* const scores = u + padded(width_);
  return score_features(u, scores) ? scores : nullptr;
}

Index Predictor::classify_one(double* scratch) const {
  const double* const scores = scores_one(scratch);
  if (!scores) return -1;
  Index best = 0;
  double top = scores[0];
  for (Index k = 1; k < classes(); ++k) {
    best = scores[k] > top ? k : best;
    top = std::max(top, scores[k]);
  }
  return best;
}

const double* Predictor::probabilities_one(double* scratch) const {
  double* const scores = scores_one(scratch);
  if (!scores) return nullptr;
  const Index size = padded(classes());
  const double top = *std::max_element(scores, scores + classes());
  std::fill(scores + classes(), scores + size, -kInfinity);
  Vec<double> total{};
  for (Index k = 0; k < size; k += kW) {
    const Vec<double> odds = simd::exp(load(scores + k) - top);
    store(scores + k, odds);
    total += odds;
  }
  const double scale = 1 / sum(total);
  for (Index k = 0; k < size; k += kW) store(scores + k, load(scores + k) * scale);
  return scores;
}

}  // namespace fisherlda
