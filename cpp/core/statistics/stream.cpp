#include "core/statistics/stream.hpp"

#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

constexpr Index kMostWaiting = 128;

// With fewer features a merge costs no more than the call that asks for it.
constexpr Index kFewestStreamFeatures = 48;

// A row that waits adds at most this many times what a column's scatter has. All of them together
// then stay far from swamping it, as fill_values.hpp has that.
constexpr double kMostAdded = 1e3;

// Weights fade at most this far before they are applied, so that none underflows.
constexpr double kMostFading = 1e-6;

Statistics merged_with_rows(const Statistics& s, double fading, const StreamRows& rows,
                            const std::vector<double>& weights) {
  if (rows.empty()) return decayed(s, fading);
  Matrix x(Index(rows.size()), s.features());
  std::vector<Label> labels;
  for (const auto& row : rows) {
    x.row(Index(labels.size())) = row->x;
    labels.push_back(row->label);
  }
  const DenseRows held(x);
  const Statistics added =
      accumulate_present({held, labels.data(), weights.data(), s.classes()}, {});
  return fading == 1 ? merged(s, added) : merged(decayed(s, fading), added);
}

}  // namespace

Stream::Stream(std::shared_ptr<const Statistics> s) : Stream(std::move(s), 1, {}, {}) {}

Stream::Stream(std::shared_ptr<const Statistics> s, double fading, StreamRows rows,
               std::vector<double> weights)
    : start_(std::move(s)),
      fading_(fading),
      rows_(std::move(rows)),
      weights_(std::move(weights)),
      merged_([s = start_, fading, rows = rows_, weights = weights_] {
        if (fading == 1 && rows.empty()) return s;
        return std::make_shared<const Statistics>(merged_with_rows(*s, fading, rows, weights));
      }) {}

bool Stream::suits(const Statistics& s) {
  return !s.per_class && s.classes() > 0 && !s.scatters[0].is_sparse() && s.ordinary.size() == 0 &&
         chosen(Path::waiting_rows, s.features() >= kFewestStreamFeatures &&
                                        s.rows - double(s.classes()) >= kMostWaiting);
}

std::optional<StreamRows> Stream::rows_that_can_wait(const Sample& sample) const {
  const Statistics& s = *start_;
  const Index n = sample.rows.count, d = s.features();
  if (n > kMostInAChunk || sample.rows.width != d || sample.classes != s.classes() || !suits(s))
    return std::nullopt;
  const Vector narrow = sample.rows.float32_columns();
  if (narrow.size() > 0 &&
      (s.from_float32.size() == 0 || (narrow.array() > s.from_float32.array()).any()))
    return std::nullopt;
  const double total = fading_ * s.counts.sum();
  const Vector most = (kMostAdded * fading_ * s.scatters[0].diagonal()).cwiseMin(1e200);
  StreamRows rows;
  Vector cells(simd::padded(d));
  for (Index i = 0; i < n; ++i) {
    const Label k = sample.label(i);
    const double weight = sample.weight(i);
    if (weight == 0) continue;
    sample.rows.read({i, i + 1}, {0, d}, cells.data(), cells.size());
    if (s.counts[k] == 0 || weight > total || weight < 1e-100 ||
        !(weight * (cells.head(d) - s.means.row(k)).array().square() <= most.array()).all())
      return std::nullopt;
    rows.push_back(std::make_shared<const StreamRow>(StreamRow{cells.head(d), k, weight}));
  }
  return rows;
}

Stream Stream::with(const StreamRows& added) const {
  note_taken(Path::waiting_rows);
  StreamRows rows = rows_;
  std::vector<double> weights = weights_;
  for (const auto& row : added) rows.push_back(row), weights.push_back(row->weight);
  const Stream next(start_, fading_, std::move(rows), std::move(weights));
  return Index(next.rows_.size()) < kMostWaiting ? next : Stream(next.statistics());
}

Stream Stream::decayed(double factor) const {
  if (fading_ * factor < kMostFading || !suits(*start_))
    return Stream(std::make_shared<const Statistics>(fisherlda::decayed(*statistics(), factor)));
  std::vector<double> weights = weights_;
  for (double& weight : weights) weight *= factor;
  return {start_, fading_ * factor, rows_, std::move(weights)};
}

}  // namespace fisherlda
