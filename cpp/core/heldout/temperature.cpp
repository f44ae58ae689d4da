#include "core/heldout/temperature.hpp"

#include <utility>

#include "core/covariance/unequal_classes.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

using namespace simd;

constexpr double kWrongRows = 0.5, kMarginQuantile = 0.25;
// Scores are flattened no further than to this margin, which is as good as the priors.
constexpr double kLeastMargin = 1e-4;
// Stands for minus infinity, which cannot be multiplied by a probability of zero.
constexpr double kImpossible = -1e150;

// The log loss as a function of one over the temperature, which is convex.
class Loss {
 public:
  struct Point {
    double value = 0, slope = 0, curvature = 0, brier = 0;
  };

  Loss(const Matrix& likelihoods, const Sample& rows, const Vector& shares)
      : log_priors_(shares.array().log().max(kImpossible)) {
    Indices used;
    for (Index i = 0; i < likelihoods.rows(); ++i) {
      if (rows.weight(i) > 0 && std::isfinite(likelihoods(i, rows.label(i)))) used.push_back(i);
    }
    const Index n = Index(used.size());
    if (n == 0) return;
    gaps_ = zeros(likelihoods.cols(), padded(n));
    weights_ = own_gaps_ = own_priors_ = Vector::Zero(padded(n));
    std::vector<double> margins;
    for (Index r = 0; r < n; ++r) {
      const auto row = likelihoods.row(used[r]);
      double top = kImpossible, second = kImpossible;
      for (const double value : row) {
        second = std::max(second, std::min(value, top));
        top = std::max(top, value);
      }
      gaps_.col(r) = (row.array() - top).max(kImpossible).transpose();
      weights_[r] = rows.weight(used[r]);
      own_gaps_[r] = gaps_(rows.label(used[r]), r);
      own_priors_[r] = log_priors_[rows.label(used[r])];
      if (top > second && second > kImpossible) margins.push_back(top - second);
    }
    if (margins.empty()) return;
    const auto quantile = margins.begin() + Index(kMarginQuantile * double(margins.size()));
    std::nth_element(margins.begin(), quantile, margins.end());
    margin = *quantile;
    weights_ /= weights_.sum();
    size = 1 / weights_.squaredNorm();
    wrong_share_ = kWrongRows / size;
  }

  Point at(double scale) const {
    const Index step = round_up(ceil_div(1 << 14, gaps_.rows()), kW);
    std::vector<Point> parts(ceil_div(gaps_.cols(), step));
    parallel_for(Index(parts.size()),
                 [&](Index p) { parts[p] = over(piece(p, step, gaps_.cols()), scale); });
    Point total{wrong_share_ * margin * scale, wrong_share_ * margin};
    for (const Point& p : parts) {
      total.value += p.value;
      total.slope += p.slope;
      total.curvature += p.curvature;
      total.brier += p.brier;
    }
    return total;
  }

  double margin = 0, size = 0;

 private:
  Point over(Span rows, double scale) const {
    Point point;
    for (Index r = rows.begin; r < rows.end; r += kW) {
      Vec<double> total{}, first{}, second{}, squares{};
      for (Index k = 0; k < gaps_.rows(); ++k) {
        const Vec<double> gap = load(&gaps_.coeffRef(k, r)),
                          exponent = scale * gap + log_priors_[k];
        const Vec<double> odds =
            exponent < -300 ? Vec<double>{} : simd::exp(max(exponent, broadcast(-300.0)));
        total += odds;
        first += odds * gap;
        second += odds * gap * gap;
        squares += odds * odds;
      }
      total = max(total, broadcast(std::numeric_limits<double>::min()));
      const Vec<double> mean = first / total, w = load(&weights_[r]), own = load(&own_gaps_[r]);
      const Vec<double> loss = simd::log(total) - scale * own - load(&own_priors_[r]);
      point.value += sum(w * loss);
      point.slope += sum(w * (mean - own));
      point.curvature += sum(w * (second / total - mean * mean));
      point.brier += sum(w * (1 - 2 * simd::exp(-loss) + squares / total / total));
    }
    return point;
  }

  Vector log_priors_, weights_, own_gaps_, own_priors_;
  Matrix gaps_;  // below each row's highest; one row of X to a column
  double wrong_share_ = 0;
};

}  // namespace

// Newton's method, kept within a bracket.
Calibration best_temperature(const Matrix& likelihoods, const Sample& rows, const Vector& shares) {
  constexpr double kTolerance = 1e-6, kLongestStep = 16;
  const Loss loss(likelihoods, rows, shares);
  if (!(loss.margin > 0)) return {};
  const double least = kLeastMargin / loss.margin;
  double scale = 1 / loss.margin, low = 0, high = kInfinity;
  Loss::Point p;
  for (int step = 0; step < 100; ++step) {
    p = loss.at(scale);
    (p.slope > 0 ? high : low) = scale;
    double next = std::clamp(scale - p.slope / std::max(p.curvature, 0.0), scale / kLongestStep,
                             scale * kLongestStep);
    if (!(next >= low && next <= high))
      next = low > 0 ? std::sqrt(low * std::min(high, low * kLongestStep)) : scale / kLongestStep;
    next = std::max(next, least);
    if (std::abs(std::exchange(scale, next) - next) <= kTolerance * next) break;
  }
  return {1 / scale, p.value, p.brier, std::max(p.curvature, 0.0) * scale * scale * loss.size};
}

void Calibration::apply(Model& model, const Vector& counts) const {
  // One over a variance: the logarithm of a tuned temperature is good to about 0.6.
  constexpr double kTunedInformation = 3;
  if (std::isnan(temperature)) return;
  const double own = model.report.temperature;
  const double trust = own == 1 ? 1 : information / (information + kTunedInformation);
  const double blended = own * std::pow(temperature / own, trust);
  model.temper(blended,
               calibrated_offsets(counts, blended, offset_share, model.report.offsets, own));
}

// With a share k of the full offsets, the scores are those of log-likelihoods that have gained k
// times the log priors, under priors to the power 1 - k.
Calibration best_calibration(const Matrix& likelihoods, const Sample& rows, const Vector& shares) {
  constexpr double kAccuracyTie = 0.003, kLossTie = 0.01;
  Calibration best = best_temperature(likelihoods, rows, shares);
  if (!(best.temperature > 1) || inequality(shares) < 1) return best;
  const Vector logs = (shares.array() > 0).select(shares.array().log(), 0.0);
  const auto accuracy = [&](double temperature, double offset_share) {
    const Vector added = (temperature * (1 - offset_share) + offset_share) * logs;
    double right = 0, total = 0;
    for (Index i = 0, k; i < likelihoods.rows(); ++i) {
      if (likelihoods.row(i).hasNaN()) continue;
      (likelihoods.row(i) + added).maxCoeff(&k);
      right += rows.weight(i) * (k == rows.label(i));
      total += rows.weight(i);
    }
    return right / total;
  };
  const double needed = accuracy(1, 0) - kAccuracyTie, loss_of_priors = -shares.dot(logs);
  bool is_accurate = accuracy(best.temperature, 0) >= needed;
  for (const double share : {0.5, 1.0}) {
    const Vector powers = (shares.array() > 0).select(((1 - share) * logs).array().exp(), 0.0);
    Calibration c =
        best_temperature(likelihoods.rowwise() + share * logs, rows, powers / powers.sum());
    c.offset_share = share;
    if (!(c.temperature > 1) || accuracy(c.temperature, share) < needed) continue;
    if (c.loss < (is_accurate ? best.loss * (1 - kLossTie) : std::max(loss_of_priors, best.loss))) {
      best = c;
      is_accurate = true;
    }
  }
  return best;
}

}  // namespace fisherlda
