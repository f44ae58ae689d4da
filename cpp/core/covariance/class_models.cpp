// QDA's covariance models: one rank for all the classes, and a factorisation for each.
#include <cstdio>

#include "core/covariance/covariance_model.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/fill_values.hpp"

namespace fisherlda {
namespace {

// In judging redundancy a class counts as at most this many times the variance of the median class,
// so that a wild row in one does not hide the spread of the others.
constexpr double kMostOverMedian = 100;

// Where the classes together have a weak direction, one alone may be this much weaker yet.
constexpr double kWeakerStill = 1e-2;

ClassError singular_class(const Statistics& s, Index k) {
  char cause[128] = "{labels} has only 1 sample in class {}";
  if (s.counts[k] != 1) {
    std::snprintf(cause, sizeof cause,
                  "Its %g samples have no spread in some direction in which the %td features have",
                  s.counts[k], s.features());
  }
  return {"The covariance matrix of class {} is not full rank. " + std::string(cause) +
              ". Set or raise reg_param or pooling, or shrinkage if the class has any spread.",
          k, true};
}

Covariance typical_covariance(const Statistics& s, const std::vector<Covariance>& covariances,
                              const Indices& present, const Vector& inverse_std) {
  const Index d = s.features();
  std::vector<double> sizes;
  for (const Index k : present)
    sizes.push_back(covariances[k].variances().dot(inverse_std.cwiseAbs2()));
  std::vector<double> sorted = sizes;
  std::sort(sorted.begin(), sorted.end());
  const double most = kMostOverMedian * sorted[(sorted.size() - 1) / 2];
  std::vector<Scatter> terms = {Scatter::of_matrix(zeros(d, d))};
  Vector ridge = Vector::Zero(d);
  for (std::size_t i = 0; i < present.size(); ++i) {
    const double part =
        s.counts[present[i]] / s.counts.sum() * (most > 0 && sizes[i] > most ? most / sizes[i] : 1);
    terms.push_back(covariances[present[i]].scatter.scaled(part));
    ridge += part * covariances[present[i]].ridge;
  }
  Covariance typical(Scatter::sum(terms));
  typical.ridge = std::move(ridge);
  return typical;
}

}  // namespace

std::vector<std::shared_ptr<const CovarianceModel>> CovarianceModel::of_classes(
    const Statistics& s, const std::vector<Covariance>& covariances, double tol) {
  const Index d = s.features();
  require(Index(covariances.size()) == s.classes(), "Each class needs a covariance.");
  const Indices present = s.present();
  Vector variances = Vector::Zero(d);
  for (Index k = 0; k < s.classes(); ++k) {
    require(covariances[k].features() == d, "A covariance does not match the statistics.");
    if (s.counts[k] > 0) variances += covariances[k].variances();
  }
  std::vector<std::shared_ptr<const CovarianceModel>> models(s.classes());
  const auto factorise = [&](const auto& make) {
    parallel_for(Index(present.size()),
                 [&](Index i) { models[present[i]] = make(present[i], covariances[present[i]]); });
    for (const Index k : present) {
      if (models[k]) continue;
      refuse_fill_values(s, covariances[k].scatter, 1);
      throw singular_class(s, k);
    }
    return models;
  };

  const Vector informative =
      column_inverse_std(variances + s.centred_means(s.median_mean()).colwise().squaredNorm(), s);
  const auto unridged = std::find_if(present.begin(), present.end(), [&](Index k) {
    return (covariances[k].ridge.array() <= 0 && informative.array() > 0).any();
  });
  const bool factored = std::all_of(present.begin(), present.end(), [&](Index k) {
    return covariances[k].scatter.factor().has_value();
  });
  if (factored && unridged == present.end()) {
    return factorise([&](Index, const Covariance& c) -> std::shared_ptr<const CovarianceModel> {
      if ((informative.array() > 0 &&
           c.variances().array() * rounding_variance(d) > c.ridge.array())
              .any())
        return nullptr;
      CovarianceModel model(c, informative,
                            woodbury_whitener(c, *c.scatter.factor(), informative, 0));
      model.factored_ = true;
      return std::make_shared<CovarianceModel>(std::move(model));
    });
  }
  if (factored && d > kWidestWithoutRidge) throw singular_class(s, *unridged);

  require_square_memory(4 * double(s.classes()), d);
  const CovarianceModel all(
      s, typical_covariance(s, covariances, present, column_inverse_std(variances, s)), tol, false);
  if (all.has_flat_separation()) {
    throw ClassError(
        "The covariance matrix of every class is not full rank: a column, or a combination of "
        "columns, is constant within each class. Drop it, set reg_param, or use LDA.",
        0, true);
  }
  const Indices& columns = all.columns_;
  const double weak =
      tol * tol * std::min(all.headroom_ < 1 ? all.headroom_ * kWeakerStill : 1, 1.0);
  return factorise([&](Index k, const Covariance& c) -> std::shared_ptr<const CovarianceModel> {
    Vector inverse_std = Vector::Zero(d);
    inverse_std(columns) = class_inverse_std(c.variances(), s, k)(columns);
    // A class whose columns are wider than the others' is held to their spread, not to its own.
    double narrowing = 1;
    for (const Index j : columns)
      narrowing = std::min(narrowing, inverse_std[j] / all.inverse_std_[j]);
    const bool regularised = (c.ridge(columns).array() > 0).all();
    const double threshold =
        std::max(regularised ? 0 : weak * narrowing * narrowing, least_variance(s));
    SharedWhitener whitener = triangular_whitener(c, inverse_std, columns, threshold);
    if (!whitener) return nullptr;
    return std::make_shared<CovarianceModel>(
        CovarianceModel(c, std::move(inverse_std), std::move(whitener)));
  });
}

}  // namespace fisherlda
