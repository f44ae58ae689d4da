#include "core/train/spec.hpp"

namespace fisherlda {
namespace {

// These unpack whole structures, so that a new member does not compile until it has been given its
// bit.
constexpr std::uint32_t bit_if(bool used, std::uint32_t bit) { return used ? bit : 0; }

std::uint32_t options_of(const LinearSpec& s) {
  const auto& [axes, reduced_rank, pool_by_priors, report_by_priors] = s;
  const auto& [count, components, share, uncentred] = axes;
  return bit_if(count > 0 || components > 0 || share > 0 || uncentred, option::chosen_axes) |
         bit_if(reduced_rank, option::reduced_rank) |
         bit_if(pool_by_priors, option::pool_by_priors) |
         bit_if(report_by_priors, option::report_by_priors);
}

std::uint32_t options_of(const QuadraticSpec& s) {
  const auto& [pooling] = s;
  return option::quadratic | bit_if(pooling.value_or(0) > 0, option::pooling);
}

std::uint32_t options_of(const SearchSpec& s) { return option::search | options_of(s.linear); }
std::uint32_t options_of(const KernelSpec&) { return option::kernel; }
std::uint32_t options_of(const FlexibleSpec&) { return option::flexible; }

std::uint32_t option_of(Shrinkage shrinkage, double intensity, std::optional<Target> target) {
  switch (shrinkage) {
    case Shrinkage::fixed:
      return bit_if(intensity > 0, target == Target::diagonal ? option::diagonal_shrinkage
                                                              : option::fixed_shrinkage);
    case Shrinkage::oas:
      return option::oas;
    case Shrinkage::ledoit_wolf:
      return option::ledoit_wolf;
    case Shrinkage::tuned:
      return option::tuned;
    case Shrinkage::automatic:
      return option::automatic;
  }
  return ~0u;
}

std::uint32_t options_of(const CovarianceRule& rule) {
  const auto& [unbiased, shrinkage, intensity, ridge, tol, estimated, target, penalty, dimension,
               target_scales] = rule;
  return bit_if(unbiased, option::unbiased) | option_of(shrinkage, intensity, target) |
         bit_if(ridge > 0, option::ridge) | bit_if(tol != kDefaultTol, option::tol) |
         bit_if(estimated, option::estimator) |
         bit_if(penalty || dimension > 0 || target_scales.size() > 0, option::penalty);
}

std::uint32_t options_of(const Decision& decision) {
  const auto& [priors, costs, calibrate, marginalize] = decision;
  return bit_if(priors.size() > 0, option::priors) | bit_if(bool(costs), option::costs) |
         bit_if(calibrate, option::calibrate) | bit_if(marginalize, option::marginalize);
}

std::uint32_t options_of(const Spec& spec) {
  const auto& [kind, covariance, decision] = spec;
  return std::visit([](const auto& each) { return options_of(each); }, kind) |
         options_of(covariance) | options_of(decision);
}

const AxisSpec* axes_of(const QuadraticSpec&) { return nullptr; }
const AxisSpec* axes_of(const SearchSpec& s) { return &s.linear.axes; }
template <class Kind>
const AxisSpec* axes_of(const Kind& s) {
  return &s.axes;
}

}  // namespace

Vector Decision::priors_for(const Vector& counts) const {
  if (priors.size() == 0) return counts / (counts.any() ? counts.sum() : 1);
  require(priors.size() == counts.size(), "Each class needs a prior.");
  if (counts.all() || !counts.any()) return counts.any() ? priors : counts;
  const Vector possible = (counts.array() > 0).select(priors, 0.0);
  require(possible.any(), "Every class that has rows has a prior of zero.");
  return possible / possible.sum();
}

bool Spec::uses_only(std::uint32_t options) const { return (options_of(*this) & ~options) == 0; }

void Spec::require_components(Index classes, Index features) const {
  const AxisSpec* const axes = std::visit([](const auto& each) { return axes_of(each); }, kind);
  const Index most = std::min(classes - 1, features);
  if (!axes || axes->components == 0 || axes->components <= most) return;
  throw std::invalid_argument(
      "n_components cannot be larger than min(n_features, n_classes - 1), which is " +
      std::to_string(most) + "; got " + std::to_string(axes->components) +
      ". Leave it unset to keep as many as there are.");
}

Needs needs(const Spec& spec) {
  using namespace option;
  constexpr std::uint32_t kFromStatistics = kPlainLinear | quadratic | pooling | reduced_rank |
                                            pool_by_priors | diagonal_shrinkage | oas | tuned |
                                            penalty;
  const std::uint32_t used = options_of(spec);
  const bool class_scatters = used & (quadratic | pool_by_priors | report_by_priors);
  return {(used & ~kFromStatistics) != 0, class_scatters, class_scatters || (used & ledoit_wolf)};
}

}  // namespace fisherlda
