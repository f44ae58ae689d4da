#include "core/statistics/targets.hpp"

#include <deque>

#include "core/algebra/linalg.hpp"
#include "core/machine/errors.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/prefetch.hpp"
#include "core/machine/simd.hpp"
#include "core/rows/copies.hpp"
#include "core/rows/selected_columns.hpp"

namespace fisherlda {
namespace {

// A target's scatter is the total less what lies between its classes. Where the total is more than
// this many times the result, the subtraction would lose two digits, so that target is gathered by
// itself.
constexpr double kMostSharedCancellation = 64;

// Some targets, and all the columns that any of them has, ascending.
struct TargetGroup {
  Indices targets, columns;

  double pairs() const { return double(columns.size()) * double(columns.size()); }
};

TargetGroup joined(const TargetGroup* groups, Index count) {
  if (count == 1) return groups[0];
  TargetGroup a = joined(groups, count / 2);
  const TargetGroup b = joined(groups + count / 2, count - count / 2);
  a.targets.insert(a.targets.end(), b.targets.begin(), b.targets.end());
  Indices columns;
  std::set_union(a.columns.begin(), a.columns.end(), b.columns.begin(), b.columns.end(),
                 std::back_inserter(columns));
  return {std::move(a.targets), std::move(columns)};
}

// Joins these targets into one group if that has no more pairs of columns than the best of each
// half.
std::vector<TargetGroup> fewest_pairs(const TargetGroup* each, Index count) {
  if (count == 1) return {each[0]};
  std::vector<TargetGroup> apart = fewest_pairs(each, count / 2);
  for (TargetGroup& group : fewest_pairs(each + count / 2, count - count / 2))
    apart.push_back(std::move(group));
  double pairs = 0;
  for (const TargetGroup& group : apart) pairs += group.pairs();
  TargetGroup whole = joined(apart.data(), Index(apart.size()));
  if (chosen(Path::shared_scatter, whole.pairs() <= pairs)) return {std::move(whole)};
  return apart;
}

// Targets stand in the order of their middle columns, so that windows meet their neighbours. Those
// whose statistics are no dense square stay by themselves.
std::vector<TargetGroup> plan_shared_scatter(const std::vector<TargetSample>& targets,
                                             bool per_class) {
  std::vector<TargetGroup> groups, each;
  for (Index t = 0; t < Index(targets.size()); ++t) {
    const Sample& sample = targets[t].sample;
    TargetGroup own{{t}, targets[t].columns};
    std::sort(own.columns.begin(), own.columns.end());
    const bool is_dense =
        !sample.rows.sparse() && sample.rows.count - sample.classes >= sample.rows.width;
    (is_dense && !per_class ? each : groups).push_back(std::move(own));
  }
  if (each.empty()) return groups;
  std::stable_sort(each.begin(), each.end(), [](const TargetGroup& a, const TargetGroup& b) {
    return a.columns[a.columns.size() / 2] < b.columns[b.columns.size() / 2];
  });
  for (TargetGroup& group : fewest_pairs(each.data(), Index(each.size())))
    groups.push_back(std::move(group));
  return groups;
}

// The products of all the rows about a centre near their mean. That is one of the values of a
// constant column, whose products are then exactly zero.
struct TotalScatter {
  explicit TotalScatter(const Sample& rows) : is_exact(plan_integer_products(rows)) {
    constexpr Index kRowsForACentre = 31;
    const Index d = rows.rows.width;
    require_square_memory(3, d);
    if (!is_exact) {
      const Subsample few = thinned(rows, kRowsForACentre);
      centre = padded_rows(column_medians(few->rows.copy({0, few->rows.count})));
    }
    Moments m = is_exact ? integer_moments(rows, centre) : moments<double>(rows, centre, false);
    products = mirrored(std::move(m.products[0]), d);
  }

  const bool is_exact;
  Matrix centre, products;
};

// One target's class sums over some of its columns, which lie in one block of the group's.
struct BlockSums {
  const Sample& sample;
  Indices in_block, in_target;
  Matrix sums;

  void add(const Matrix& block, Span rows, bool is_whole) {
    const Index size = Index(in_block.size());
    const Index* const places = in_block.data();
    for (Index i = rows.begin; i < rows.end && size > 0; ++i) {
      const double* __restrict const x = block.row(i - rows.begin).data();
      double* __restrict const sum = sums.row(sample.label(i)).data();
      prefetch_run(sums.row(sample.label(std::min(i + 3, rows.end - 1))).data(), 0,
                   is_whole ? 0 : 8 * size);
      if (is_whole) {
        for (Index j = 0; j < size; ++j) sum[j] += x[j];
      } else {
        for (Index j = 0; j < size; ++j) sum[j] += x[places[j]];
      }
    }
  }
};

// The weighted sums of each target's classes about the centre. `places` say where its columns are
// among those of `all`. Each sum is taken in the order of the rows, however the work is cut.
std::vector<Matrix> class_sums(const Sample& all, const Matrix& centre,
                               const std::vector<const Sample*>& targets,
                               const std::vector<Indices>& places) {
  constexpr Index kBlockWidth = 4 * kColumnBlock, kBlockHeight = 12;
  const Index n = all.rows.count, d = all.rows.width, count = Index(targets.size());
  const Index blocks = ceil_div(d, kBlockWidth), threads = available_threads();
  const Index step = ceil_div(count, threads == 1 ? 1 : ceil_div(2 * threads, blocks));
  std::vector<Matrix> sums(count);
  parallel_for(count, [&](Index t) {
    sums[t] = zeros(targets[t]->classes, simd::padded(targets[t]->rows.width));
  });
  parallel_for(blocks * ceil_div(count, step), [&](Index task) {
    const Span columns = piece(task % blocks, kBlockWidth, d),
               some = piece(task / blocks, step, count);
    std::vector<BlockSums> parts;
    for (Index t = some.begin; t < some.end; ++t) {
      Indices at(columns.size(), -1);
      for (Index j = 0; j < Index(places[t].size()); ++j) {
        if (places[t][j] >= columns.begin && places[t][j] < columns.end)
          at[places[t][j] - columns.begin] = j;
      }
      BlockSums& part = parts.emplace_back(BlockSums{*targets[t], {}, {}, {}});
      for (Index j = 0; j < columns.size(); ++j) {
        if (at[j] >= 0) part.in_block.push_back(j), part.in_target.push_back(at[j]);
      }
      part.sums = Matrix::Zero(targets[t]->classes, Index(part.in_block.size()));
    }
    Matrix block(kBlockHeight, simd::padded(columns.size()));
    for (Index b = 0; b * kBlockHeight < n; ++b) {
      if (b % 64 == 0) checkpoint();
      const Span rows = piece(b, kBlockHeight, n);
      all.rows.read(rows, columns, block.data(), block.cols());
      for (Index i = 0; i < rows.size(); ++i) {
        auto x = block.row(i).head(columns.size());
        x = all.weight(rows.begin + i) * (x - centre.row(0).segment(columns.begin, columns.size()));
      }
      for (Index i = rows.end; i < std::min(rows.end + kBlockHeight, n); ++i)
        all.rows.prefetch({i, i + 1}, columns);
      for (BlockSums& part : parts) part.add(block, rows, part.sums.cols() == columns.size());
    }
    for (Index t = some.begin; t < some.end; ++t) {
      const BlockSums& part = parts[t - some.begin];
      for (Index k = 0; k < part.sums.rows(); ++k) {
        for (Index j = 0; j < part.sums.cols(); ++j)
          sums[t](k, part.in_target[j]) = part.sums(k, j);
      }
    }
  });
  return sums;
}

// Nothing where the target is better gathered by itself. Integers find their own sums.
std::optional<Statistics> from_total(const TotalScatter& total, const Sample& sample,
                                     const Indices& places, Matrix sums, const Gathering& options) {
  const Index d = sample.rows.width;
  const Vector counts = sample.counts(), centre = columns_of(total.centre, places);
  if (sums.size() == 0) {
    sums = integer_sums(sample);
    for (Index k = 0; k < sample.classes; ++k) sums.row(k).head(d) -= counts[k] * centre;
  }
  Moments m{counts, std::move(sums), {}};
  Matrix& products = m.products.emplace_back(uninitialized(d, d));
  parallel_rows(d, d, [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double* const from = total.products.row(places[i]).data();
      for (Index j = 0; j <= i; ++j) products(i, j) = from[places[j]];
    }
  });
  const Matrix shifts = centre.replicate(sample.classes, 1);
  std::optional<Statistics> s =
      statistics_from_moments(std::move(m), shifts, sample, options, kMostSharedCancellation);
  if (!s) return s;
  note_taken(Path::shared_scatter);
  if (total.is_exact) s->arithmetic = Arithmetic::integer;
  return s;
}

void accumulate_group(const Rows& all, const TargetGroup& group,
                      const std::vector<TargetSample>& targets, const Gathering& options,
                      const std::function<void(Index, Statistics)>& use) {
  const SelectedColumns rows(all, group.columns.data(), Index(group.columns.size()));
  const Sample unlabelled{rows, nullptr, targets[0].sample.weights};
  const TotalScatter total(unlabelled);
  std::vector<const Sample*> samples;
  std::vector<Indices> places;
  for (const Index t : group.targets) {
    samples.push_back(&targets[t].sample);
    for (Index& j : places.emplace_back(targets[t].columns))
      j = std::lower_bound(group.columns.begin(), group.columns.end(), j) - group.columns.begin();
  }
  std::vector<Matrix> sums = total.is_exact ? std::vector<Matrix>(samples.size())
                                            : class_sums(unlabelled, total.centre, samples, places);
  parallel_jobs(Index(samples.size()), [&](Index i) {
    for_target(group.targets[i], [&] {
      std::optional<Statistics> s =
          from_total(total, *samples[i], places[i], std::move(sums[i]), options);
      use(group.targets[i], s ? std::move(*s) : accumulate(*samples[i], options));
    });
  });
}

}  // namespace

void accumulate_targets(const Rows& all, const std::vector<TargetSample>& targets,
                        const Gathering& options,
                        const std::function<void(Index, Statistics)>& use) {
  const double* const weights = targets.at(0).sample.weights;
  if (weights && std::count(weights, weights + all.count, 0.0) > 0) {
    std::deque<Subsample> samples;
    std::vector<TargetSample> present;
    const Indices rows = Sample{all, nullptr, weights}.members()[0];
    for (const TargetSample& t : targets)
      present.push_back({*samples.emplace_back(t.sample, rows), t.columns});
    return accumulate_targets(SelectedRows(all, rows.data(), Index(rows.size())), present, options,
                              use);
  }
  Index numbers = 0;
  for (const auto& [sample, columns] : targets) {
    const Index d = sample.rows.width;
    numbers += d * (sample.classes + (sample.rows.sparse() ? 0 : std::min(d, all.count)));
  }
  require_memory(3, Index(targets.size()), numbers / Index(targets.size()),
                 "The models of all the targets",
                 "Give each fewer columns, or fit them in batches.");

  const std::vector<TargetGroup> groups = plan_shared_scatter(targets, options.per_class);
  Indices alone;
  for (const TargetGroup& group : groups) {
    if (group.targets.size() > 1) accumulate_group(all, group, targets, options, use);
    if (group.targets.size() == 1) alone.push_back(group.targets[0]);
  }
  parallel_jobs(Index(alone.size()), [&](Index i) {
    for_target(alone[i], [&] { use(alone[i], accumulate(targets[alone[i]].sample, options)); });
  });
}

}  // namespace fisherlda
