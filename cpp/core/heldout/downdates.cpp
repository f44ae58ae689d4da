#include "core/heldout/downdates.hpp"

namespace fisherlda {
namespace {

// The formula subtracts. It keeps twelve digits if this share of the determinant and of the trace
// is left, and eight if the ridge is this share of the largest eigenvalue.
constexpr double kLeastShare = 1e-4, kLeastRidge = 1e-8;

// Stay this many times clear of where a refit's rank rule could decide otherwise.
constexpr double kRankMargin = 64;

}  // namespace

Downdates::Downdates(const Statistics& s, const CovarianceRule& rule, const Scatter& a,
                     OriginalRows original, bool full_rank)
    : rule_(rule), original_(original), least_share_(kLeastShare) {
  if (rule_.ridged()) {
    spectrum_ = eigenpairs(a.dense());
    spectrum_.values = spectrum_.values.cwiseMax(0.0);
    return;
  }
  const CovarianceModel& c = unridged_.emplace(s, Covariance(a), rule.tol, false);
  spectrum_.values = Vector::Ones(c.rank());
  const bool usable = !c.has_flat_separation() && c.rank() > 0 && c.headroom() > 0 &&
                      (!full_rank || c.rank() == s.features());
  least_share_ = usable ? std::max(kLeastShare, kRankMargin / c.headroom()) : kInfinity;
  if (usable && full_rank) log_determinant_ = Cholesky(a.dense(), 0, false).log_determinant();
}

Matrix Downdates::rotate(MatrixIn x) const {
  return unridged_ ? unridged_->whiten(x) : product_nt(x, spectrum_.vectors);
}

bool Downdates::Inverse::set(const Eigen::Ref<const Vector>& e, double beta) {
  const CovarianceRule& rule = f_.rule_;
  const Vector& values = f_.spectrum_.values;
  const double keep = (1 - rule.intensity) * (1 - rule.ridge), trace = values.sum();
  const double remaining = trace - beta * e.squaredNorm();
  ridge_ =
      rule.ridge + (1 - rule.ridge) * rule.intensity * remaining / double(f_.original_.features);
  if (rule.ridged()) {
    const double rounded_at = std::max(values[0], f_.original_.longest);
    if (!(remaining >= kLeastShare * trace && ridge_ > kLeastRidge * rounded_at)) return false;
  }
  precisions_ = (keep * values.array() + ridge_).inverse();
  solved_ = precisions_.cwiseProduct(e);
  without_ = Downdate(keep * beta, solved_.dot(e));
  return without_.left >= f_.least_share_;
}

double Downdates::Inverse::log_determinant() const {
  if (!f_.rule_.ridged()) return f_.log_determinant_ + std::log(without_.left);
  return std::log(without_.left) - precisions_.array().log().sum() +
         double(f_.original_.features - precisions_.size()) * std::log(ridge_);
}

}  // namespace fisherlda
