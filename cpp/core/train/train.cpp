#include "core/train/train.hpp"

#include "core/machine/errors.hpp"
#include "core/machine/parallel.hpp"
#include "core/train/flexible.hpp"
#include "core/train/gaussian.hpp"
#include "core/train/kernel.hpp"
#include "core/train/search.hpp"

namespace fisherlda {
namespace {

// With more classes than this, most of them single rows, the labels are taken to be a quantity.
constexpr Index kMostSparseClasses = 10000;

// A feature map reads every cell, zeros too. Sparse rows are refused beyond both of these.
constexpr Index kMostSparseColumns = 1 << 16;
constexpr double kMostSparseCells = 1 << 28;

bool has_two_classes(const Sample& sample) {
  Label first = -1;
  for (Index i = 0; i < sample.rows.count; ++i) {
    if (sample.weight(i) == 0) continue;
    if (first >= 0 && sample.label(i) != first) return true;
    first = sample.label(i);
  }
  return false;
}

void require_mappable(const Rows& rows) {
  if (!rows.sparse() || rows.width <= kMostSparseColumns ||
      double(rows.count) * double(rows.width) <= kMostSparseCells)
    return;
  throw TooLarge("A feature map would read all " + std::to_string(rows.count) + " x " +
                 std::to_string(rows.width) +
                 " cells of this sparse matrix. Reduce the number of features first, for example "
                 "with TruncatedSVD, or use LDA.");
}

void require_trainable(const Sample& sample, const Spec& spec) {
  if (sample.classes > kMostSparseClasses || !has_two_classes(sample))
    require_classes(sample.counts(), double(sample.rows.count));
  const auto* const kernel = std::get_if<KernelSpec>(&spec.kind);
  if (std::holds_alternative<FlexibleSpec>(spec.kind) ||
      (kernel && kernel->shape != KernelSpec::Shape::linear)) {
    require_mappable(sample.rows);
  } else {
    spec.require_components(sample.classes, sample.rows.width);
  }
}

}  // namespace

void require_classes(const Vector& counts, double rows) {
  const Index present = (counts.array() > 0).count();
  require(present > 0, "There are no rows, or none with any weight.");
  if (present == 1) {
    Index only;
    counts.maxCoeff(&only);
    throw ClassError("{labels} has only one class, {}, and at least two are needed.", only);
  }
  if (present <= kMostSparseClasses || 2 * double(present) <= rows) return;
  throw TooLarge("The training set has " + std::to_string(present) + " distinct values in " +
                 std::to_string(std::llround(rows)) +
                 " rows, so its label looks like a continuous target or an identifier and not like "
                 "classes. Bin it, or use a regressor.");
}

Trained train(const Sample& sample, const Spec& spec, const Callbacks& callbacks) {
  require_trainable(sample, spec);
  const auto* const kernel = std::get_if<KernelSpec>(&spec.kind);
  const auto* const flexible = std::get_if<FlexibleSpec>(&spec.kind);
  if (kernel) return train_kernel(sample, spec, *kernel, callbacks);
  if (flexible) return train_flexible(sample, spec, *flexible);
  if (const auto* const search = std::get_if<SearchSpec>(&spec.kind))
    return train_search(sample, spec, *search, callbacks);
  return train_gaussian(sample, spec, callbacks);
}

std::vector<Trained> train(const Rows& all, const std::vector<TargetSample>& targets,
                           const std::vector<Spec>& specs) {
  require(!targets.empty() && specs.size() == targets.size(), "Each target needs a Spec.");
  const Index count = Index(targets.size());
  bool are_pooled = true;
  for (Index t = 0; t < count; ++t) {
    for_target(t, [&] { require_trainable(targets[t].sample, specs[t]); });
    are_pooled = are_pooled && takes_pooled_statistics(targets[t].sample, specs[t]);
  }
  std::vector<Trained> trained(count);
  if (are_pooled) {
    Gathering options;
    options.allow_single = true;
    options.finds_copies = specs[0].covariance.may_tune();
    accumulate_targets(all, targets, options, [&](Index t, Statistics s) {
      trained[t] = train_gaussian(targets[t].sample, std::move(s), specs[t]);
    });
  } else {
    parallel_jobs(count, [&](Index t) {
      for_target(t, [&] { trained[t] = train(targets[t].sample, specs[t]); });
    });
  }
  return trained;
}

Solution train(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances) {
  require_classes(s.counts, s.rows);
  return covariances.empty() ? fit(s, spec) : fit(s, spec, std::move(covariances));
}

}  // namespace fisherlda
