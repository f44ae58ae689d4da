// From a caller's options to a Spec, and from statistics to a model.
#include "api/model.hpp"
#include "api/statistics.hpp"
#include "core/solve/distances.hpp"
#include "core/train/train.hpp"

namespace fisherlda::library {
namespace {

double fraction(double value, const char* name) {
  if (!(value >= 0 && value <= 1)) refuse(name, "must be from 0 to 1");
  return value;
}

decltype(Spec::kind) kind_from(const fisherlda_Options& o) {
  if (o.quadratic) {
    require(o.n_components == 0 && !o.reduced_rank,
            "n_components and reduced_rank are for LDA: QDA has no axes.");
    if (o.shrinkage_target) refuse("shrinkage_target", "is for LDA");
    return o.fixes_pooling || o.pooling != 0 ? QuadraticSpec{fraction(o.pooling, "pooling")}
                                             : QuadraticSpec{};
  }
  if (o.pooling != 0) refuse("pooling", "is for QDA");
  if (o.n_components < 0) refuse("n_components", "is negative");
  LinearSpec linear;
  linear.axes.components = o.n_components;
  linear.reduced_rank = o.reduced_rank;
  return linear;
}

Shrinkage shrinkage_from(const fisherlda_Options& o) {
  if (o.shrinkage == FISHERLDA_SHRINKAGE_FIXED) return Shrinkage::fixed;
  if (o.shrinkage_amount != 0) refuse("shrinkage_amount", "needs FISHERLDA_SHRINKAGE_FIXED");
  if (o.shrinkage == FISHERLDA_SHRINKAGE_DEFAULT) return Shrinkage::automatic;
  if (o.shrinkage == FISHERLDA_SHRINKAGE_OAS) return Shrinkage::oas;
  if (o.shrinkage != FISHERLDA_SHRINKAGE_TUNED) refuse("shrinkage", "is not a known rule");
  return Shrinkage::tuned;
}

std::optional<Target> target_from(const fisherlda_Options& o) {
  if (o.shrinkage_target == FISHERLDA_TARGET_DEFAULT) return std::nullopt;
  if (o.shrinkage_target == FISHERLDA_TARGET_DIAGONAL) return Target::diagonal;
  if (o.shrinkage_target != FISHERLDA_TARGET_IDENTITY)
    refuse("shrinkage_target", "is not a known one");
  require(o.shrinkage != FISHERLDA_SHRINKAGE_OAS, "OAS shrinks towards the diagonal.");
  return Target::identity;
}

// A copy of an optional array, which must be of this shape and finite.
Matrix table_from(const double* numbers, Index count, Index rows, Index cols, const char* name) {
  if (count == 0) return {};
  if (count != rows * cols) {
    throw std::invalid_argument("There are " + std::to_string(count) + " " + name + ", and " +
                                std::to_string(cols) + " classes need " +
                                std::to_string(rows * cols) + ".");
  }
  Matrix table = Eigen::Map<const Matrix>(&given(numbers, name), rows, cols);
  if (!table.allFinite()) refuse(name, "must be finite");
  return table;
}

Spec spec_from(const fisherlda_Options& o, Index classes) {
  Spec spec;
  spec.kind = kind_from(o);
  spec.covariance.unbiased = o.unbiased;
  spec.covariance.shrinkage = shrinkage_from(o);
  spec.covariance.intensity = fraction(o.shrinkage_amount, "shrinkage");
  spec.covariance.target = target_from(o);
  spec.covariance.ridge = fraction(o.reg_param, "reg_param");
  spec.decision.marginalize = o.marginalize;
  spec.decision.costs =
      Costs(classes, table_from(o.costs, o.n_costs, classes, classes, "costs"), {});
  const Matrix priors = table_from(o.priors, o.n_priors, 1, classes, "priors");
  if (priors.size() == 0) return spec;
  const double total = priors.sum();
  if (priors.minCoeff() < 0 || !(total > 0 && total < kInfinity))
    refuse("priors", "must not be negative, nor all zero");
  spec.decision.priors = priors / total;
  return spec;
}

}  // namespace

void fit(const fisherlda_Statistics* statistics, const fisherlda_Options* options,
         fisherlda_Model** out) {
  auto& made = cleared(out);
  const fisherlda_Statistics& held = given(statistics, "statistics");
  const Spec spec = spec_from(options ? *options : fisherlda_Options{}, held.classes);
  require(held.per_class || !needs(spec).class_scatters,
          "QDA needs the scatter of each class. Make the statistics with per_class set.");
  require(bool(held.gathered), "The statistics hold no rows.");
  spec.require_components(held.classes, held.features);
  const bool distances = options && options->distances;
  const auto solve = [gathered = held.gathered->stream(), spec, distances] {
    const Statistics& s = *gathered.statistics();
    Solution solution = train(s, spec);
    return distances ? with_metric(solution, s, spec.covariance.tol) : Model(std::move(solution));
  };
  auto updated = distances ? nullptr : held.gathered->model(spec);
  made = updated ? new fisherlda_Model(held.features, std::move(updated), Lazy<Model>(solve),
                                       held.names)
                 : new fisherlda_Model(solve(), held.names);
}

}  // namespace fisherlda::library
