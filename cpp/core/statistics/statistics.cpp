#include "core/statistics/statistics.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Rows whose products belong to a scatter, each with its class.
struct OwnedRows {
  std::vector<const double*> rows;
  std::vector<Label> owners;

  void add(const double* row, Label owner) {
    rows.push_back(row);
    owners.push_back(owner);
  }

  void add_factor(const Statistics& s) {
    for (std::size_t i = 0; i < s.owners.size(); ++i) add(s.factor->row(i).data(), s.owners[i]);
  }
};

Matrix stacked(const std::vector<const double*>& rows, Index d) {
  Matrix stack = uninitialized(Index(rows.size()), d);
  parallel_rows(stack.rows(), d, [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) std::copy_n(rows[i], d, stack.row(i).data());
  });
  return stack;
}

// The sum of the matrices that are not null and of the products of `rows`; null if there are none.
SharedMatrix total(std::vector<SharedMatrix> terms, const std::vector<const double*>& rows,
                   Index d) {
  terms.erase(std::remove(terms.begin(), terms.end(), nullptr), terms.end());
  if (rows.empty() && terms.size() <= 1) return terms.empty() ? nullptr : terms[0];
  require_square_memory(2, d);
  Matrix sum = cross_product(stacked(rows, d));
  parallel_rows(d, d * Index(terms.size()), [&](Span s) {
    for (const SharedMatrix& term : terms) {
      sum.middleRows(s.begin, s.size()) += term->middleRows(s.begin, s.size());
    }
  });
  require(sum.diagonal().allFinite(), "The scatter overflows float64. Rescale the columns of X.");
  return share(std::move(sum));
}

SharedMatrix or_zero(SharedMatrix m, Index d) {
  require_square_memory(1, d);
  return m ? m : share(zeros(d, d));
}

SharedMatrix scaled(const SharedMatrix& m, double factor) {
  if (!m) return m;
  Matrix result = uninitialized(m->rows(), m->cols());
  result = *m * factor;
  return share(std::move(result));
}

}  // namespace

Vector Statistics::centre(const Vector& shares) const {
  Index largest;
  shares.maxCoeff(&largest);
  Vector offset = Vector::Zero(features());
  for (Index k = 0; k < classes(); ++k) offset += shares[k] * (means.row(k) - means.row(largest));
  return means.row(largest) + offset / shares.sum();
}

Vector Statistics::middle() const {
  Indices present;
  for (Index k = 0; k < classes(); ++k) {
    if (counts[k] > 0) present.push_back(k);
  }
  return column_medians(means(present, Eigen::placeholders::all));
}

Matrix Statistics::centred_means(const Vector& centre) const {
  Matrix centred = means.rowwise() - centre;
  for (Index k = 0; k < classes(); ++k) {
    if (counts[k] == 0) centred.row(k).setZero();
  }
  return centred;
}

SharedMatrix Statistics::within_scatter() const {
  OwnedRows all;
  all.add_factor(*this);
  return or_zero(total(scatters, all.rows, features()), features());
}

SharedMatrix Statistics::class_scatter(Index k) const {
  require(per_class || factored(), "These statistics do not keep the scatter of each class.");
  if (!factored()) return or_zero(scatters[k], features());
  std::vector<const double*> own;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] == k) own.push_back(factor->row(i).data());
  }
  return or_zero(total({}, own, features()), features());
}

Matrix Statistics::between_scatter() const {
  require_square_memory(2, features());
  if (present_classes() == 0) return zeros(features(), features());
  return cross_product(centred_means(centre(counts)), counts.data());
}

// Chan, Golub and LeVeque: the scatters add, plus a rank-one term for each class on both sides.
Statistics merged(const Statistics& a, const Statistics& b) {
  require(a.classes() == b.classes() && a.features() == b.features() && a.per_class == b.per_class,
          "Statistics of different shapes cannot be merged.");
  const Index classes = a.classes(), d = a.features();
  Statistics s;
  s.counts = a.counts + b.counts;
  s.means = a.means;
  s.rows = a.rows + b.rows;
  s.per_class = a.per_class;
  require(std::isfinite(s.counts.sum()), "The sum of the weights overflows float64.");

  OwnedRows extra;
  extra.add_factor(a);
  extra.add_factor(b);
  Matrix gaps(classes, d);
  for (Index k = 0; k < classes; ++k) {
    if (b.counts[k] == 0) continue;
    if (a.counts[k] == 0) {
      s.means.row(k) = b.means.row(k);
      continue;
    }
    // Stepping from the heavier side keeps a distant, light mean from costing digits.
    const Statistics &heavy = a.counts[k] >= b.counts[k] ? a : b, &light = &heavy == &a ? b : a;
    const double step = light.counts[k] / s.counts[k];
    gaps.row(k) = light.means.row(k) - heavy.means.row(k);
    s.means.row(k) = heavy.means.row(k) + step * gaps.row(k);
    gaps.row(k) *= std::sqrt(heavy.counts[k] * step);
    require(std::isfinite(gaps.row(k).squaredNorm()),
            "The scatter overflows float64. Rescale the columns of X.");
    extra.add(gaps.row(k).data(), Label(k));
  }

  if (a.factored() && b.factored() && Index(extra.rows.size()) < d) {
    s.factor = share(stacked(extra.rows, d));
    s.owners = std::move(extra.owners);
    return s;
  }
  const Index count = s.per_class ? classes : 1;
  require_square_memory(double(count) + 2, d);
  std::vector<std::vector<const double*>> rows(count);
  for (std::size_t i = 0; i < extra.rows.size(); ++i) {
    rows[s.per_class ? extra.owners[i] : 0].push_back(extra.rows[i]);
  }
  for (Index k = 0; k < count; ++k) {
    checkpoint();
    s.scatters.push_back(
        total({a.factored() ? nullptr : a.scatters[k], b.factored() ? nullptr : b.scatters[k]},
              rows[k], d));
  }
  return s;
}

Statistics relabelled(const Statistics& s, const std::vector<Label>& positions, Index classes) {
  require(Index(positions.size()) == s.classes(), "Each class needs a position.");
  const bool move_scatters = s.per_class && !s.factored();
  Statistics moved = s;
  moved.counts = Vector::Zero(classes);
  moved.means = zeros(classes, s.features());
  if (move_scatters) moved.scatters.assign(classes, nullptr);
  for (Index k = 0; k < s.classes(); ++k) {
    if (s.counts[k] == 0 && positions[k] < 0) continue;
    require(positions[k] >= 0 && positions[k] < classes, "A class position is out of range.");
    moved.counts[positions[k]] = s.counts[k];
    moved.means.row(positions[k]) = s.means.row(k);
    if (move_scatters) moved.scatters[positions[k]] = s.scatters[k];
  }
  for (Label& owner : moved.owners) owner = std::max(positions[owner], 0);
  return moved;
}

Statistics decayed(const Statistics& s, double factor) {
  Statistics faded = s;
  faded.counts *= factor;
  // A class that has faded into the subnormal numbers has lost its digits, and is forgotten.
  faded.counts = (faded.counts.array() < 1e-250).select(0.0, faded.counts);
  faded.factor = scaled(s.factor, std::sqrt(factor));
  for (SharedMatrix& scatter : faded.scatters) scatter = scaled(scatter, factor);
  return faded;
}

}  // namespace fisherlda
