#include "core/covariance/covariance.hpp"

#include "core/algebra/linalg.hpp"
#include "core/covariance/shrinkage.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// The rows of the factor that have any weight.
Covariance weighted_factor(const Statistics& s, const Vector& class_weights) {
  Indices used;
  for (std::size_t i = 0; i < s.owners.size(); ++i) {
    if (class_weights[s.owners[i]] > 0) used.push_back(Index(i));
  }
  const bool all = used.size() == s.owners.size();
  Covariance c =
      Covariance::of(all ? s.factor : share((*s.factor)(used, Eigen::placeholders::all)));
  c.factored = true;
  c.weights.resize(Index(used.size()));
  for (Index i = 0; i < c.weights.size(); ++i) c.weights[i] = class_weights[s.owners[used[i]]];
  return c;
}

// `lent` are the variances that OAS gives to columns which have none of their own.
void shrink_and_ridge(Covariance& c, double count, const Regularisation& how, const Vector& lent) {
  const Index d = c.features();
  if (how.shrinkage == Shrinkage::oas) {
    const Vector own = c.variances();
    c.blend(oas_intensity(c, count), (own.array() > 0).select(own, lent));
  } else if (how.intensity > 0) {
    c.blend(how.intensity, Vector::Constant(d, c.variances().mean()));
  }
  if (how.ridge > 0) c.blend(how.ridge, Vector::Ones(d));
}

}  // namespace

Covariance Covariance::of(SharedMatrix matrix, double scale) {
  const Index d = matrix->cols();
  return {std::move(matrix), false, {}, scale, Vector::Zero(d)};
}

Vector Covariance::variances() const {
  if (!factored) return scale * base->diagonal().transpose() + ridge;
  Vector sums = ridge;
  parallel_rows(features(), base->rows() / 4, [&](Span s) {
    for (Index i = 0; i < base->rows(); ++i) {
      sums.segment(s.begin, s.size()) +=
          (scale * weights[i]) * base->row(i).segment(s.begin, s.size()).cwiseAbs2();
    }
  });
  return sums;
}

Matrix Covariance::dense() const { return dense(Vector::Ones(features())); }

Matrix Covariance::dense(const Vector& units) const {
  require_square_memory(2, features());
  Matrix m = factored ? rescaled(cross_product(*base, weights.data()), units, scale)
                      : rescaled(*base, units, scale);
  m.diagonal() += ridge.cwiseProduct(units).cwiseProduct(units).transpose();
  return m;
}

Matrix Covariance::row_products(const Vector& units) const {
  const Vector squares = units.cwiseAbs2();
  return rescaled(gram(*base, squares.data()), weights.cwiseSqrt(), scale);
}

void Covariance::blend(double amount, const Vector& target) {
  scale *= 1 - amount;
  ridge = (1 - amount) * ridge + amount * target;
}

double Regularisation::divisor(double count, Index means) const {
  if (!unbiased) return count;
  require(count > double(means),
          "unbiased=True needs more rows (or total weight) than class means are fitted to them.");
  return count - double(means);
}

Covariance weighted_scatter(const Statistics& s, const Vector& weights, const Sample* sample) {
  if (s.factored()) return weighted_factor(s, weights);
  const auto present = s.counts.array() > 0;
  const double most = present.select(weights, 0.0).maxCoeff();
  if (present.select(weights, most).minCoeff() >= most * (1 - 1e-13)) {
    return Covariance::of(s.within_scatter(), most);
  }
  if (s.per_class) {
    Matrix sum = zeros(s.features(), s.features());
    for (Index k = 0; k < s.classes(); ++k) {
      checkpoint();
      if (s.scatters[k] && weights[k] > 0) sum += weights[k] * *s.scatters[k];
    }
    return Covariance::of(share(std::move(sum)));
  }
  require(sample,
          "With these priors the solver weighs each class's covariance by its prior, which needs "
          "the scatter of each class. Use ClassStatistics(per_class=True), or solver='svd'.");
  Vector row_weights(sample->rows.count);
  for (Index i = 0; i < row_weights.size(); ++i) {
    row_weights[i] = sample->weight(i) * weights[sample->label(i)] / most;
  }
  const Sample reweighted{sample->rows, sample->labels, row_weights.data(), sample->classes};
  return Covariance::of(accumulate(reweighted, false).within_scatter(), most);
}

Covariance pooled_covariance(const Statistics& s, const Vector& shares, const Regularisation& how,
                             const Sample* sample) {
  require(shares.size() == s.classes(), "Each class needs a share.");
  const double n = s.counts.sum();
  const Vector parts = shares * (n / how.divisor(n, s.present_classes()));
  Vector weights = (s.counts.array() > 0).select(parts.cwiseQuotient(s.counts), 0.0);
  Vector ridge = Vector::Zero(s.features());
  if (how.shrinkage == Shrinkage::ledoit_wolf) {
    const LedoitWolf estimate(s, sample);
    for (Index k = 0; k < s.classes(); ++k) {
      weights[k] *= 1 - estimate.intensities[k];
      ridge += parts[k] * estimate.intensities[k] * estimate.targets.row(k);
    }
  }
  Covariance c = weighted_scatter(s, weights, sample);
  c.ridge = std::move(ridge);
  shrink_and_ridge(c, n, how, c.ridge);
  return c;
}

std::vector<Covariance> class_covariances(const Statistics& s, const Regularisation& how,
                                          const Sample* sample) {
  const Index classes = s.classes(), d = s.features();
  const double n = s.counts.sum();
  const double pooled = how.pooling > 0 ? how.pooling / how.divisor(n, s.present_classes()) : 0;
  const SharedMatrix within = pooled > 0 && !s.factored() ? s.within_scatter() : nullptr;
  if (within) require_square_memory(3 * double(classes), d);
  const auto estimate =
      how.shrinkage == Shrinkage::ledoit_wolf ? std::make_unique<LedoitWolf>(s, sample) : nullptr;
  const Vector lent =
      how.shrinkage == Shrinkage::oas
          ? weighted_scatter(s, Vector::Constant(classes, 1 / n), sample).variances()
          : Vector();

  std::vector<Covariance> covariances;
  for (Index k = 0; k < classes; ++k) {
    checkpoint();
    const double count = s.counts[k];
    // A class of one row has no scatter, so its divisor does not matter.
    const bool scattered = count > 0 && !(how.unbiased && count == 1);
    const double own = scattered ? (1 - how.pooling) / how.divisor(count, 1) : 0;
    Covariance c;
    if (s.factored()) {
      Vector weights = Vector::Constant(classes, pooled);
      weights[k] += own;
      c = weighted_factor(s, weights);
    } else if (within) {
      c = Covariance::of(share(own * *s.class_scatter(k) + pooled * *within));
    } else {
      c = Covariance::of(s.class_scatter(k), own);
    }
    if (estimate) {
      const Vector variances = c.variances();
      c.blend(estimate->intensities[k],
              pooled > 0 ? LedoitWolf::target(variances) : estimate->targets.row(k) * own * count);
    }
    shrink_and_ridge(c, count, how, lent);
    covariances.push_back(std::move(c));
  }
  return covariances;
}

}  // namespace fisherlda
