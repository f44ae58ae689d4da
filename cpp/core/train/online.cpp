#include "core/train/online.hpp"

#include "core/machine/plans.hpp"
#include "core/predict/row_outputs.hpp"

namespace fisherlda {
namespace {

// Starting costs a solve or two, or with a ridge many, so it must serve this many predictions.
constexpr Index kLeastServed = 6, kLeastServedWithRidge = 24;

// A ridge's range ends once the weight has grown by about this share.
constexpr double kGrowthInARange = 0.4;

}  // namespace

Index UpdatedModel::columns(Output output, Index k) const {
  const Index classes = scoring_.constants.size();
  if (output == Output::probabilities || output == Output::log_probabilities) return classes;
  if (output == Output::top) return k >= 1 && k <= classes ? k : 0;
  return output == Output::labels || (output == Output::decisions && classes == 2);
}

// Once its answers have cost as much as solving the model, that is done instead.
bool UpdatedModel::answer(const Rows& rows, const Request& request) const {
  constexpr Index kMostRows = 1 << 10;
  if (rows.count == 0 || rows.count > kMostRows || rows.width != updates_->features() ||
      columns(request.output, request.columns) == 0)
    return false;
  const Index before = answered_.fetch_add(rows.count + 1);  // a call costs about a row more
  if (before + rows.count > std::max<Index>(updates_->rows_for_a_solve(), 1)) return false;
  std::optional<Matrix> scores = updates_->scores(scoring_, rows);
  if (!scores) return false;
  note_taken(Path::rank_one_updates);
  const Index classes = scoring_.constants.size();
  std::vector<Label> order(classes);
  for (Index i = 0; i < rows.count; ++i)
    write_scores(request, i, costs_, scores->row(i).data(), classes, order.data());
  return true;
}

OnlineStatistics OnlineStatistics::after(Stream stream, const std::vector<Change>& changes) const {
  OnlineStatistics next = *this;
  next.stream_ = std::move(stream);
  next.own_ = Lazy<Outcome>(nullptr);
  if (own_.ready()) next.last_ = *own_, next.changes_.clear();
  if (!next.last_) return next;
  for (const Change& change : changes) {
    if (next.changes_.empty() || next.changes_.back().row) next.changes_.push_back({1, nullptr});
    next.changes_.back() = {next.changes_.back().factor * change.factor, change.row};
  }
  if (Index(next.changes_.size()) * kLeastServed > RankOneUpdates::capacity(stream_.features()))
    next.last_.reset(), next.changes_.clear();
  return next;
}

std::optional<OnlineStatistics> OnlineStatistics::with(const Sample& sample) const {
  const std::optional<StreamRows> rows = stream_.rows_that_can_wait(sample);
  if (!rows) return std::nullopt;
  std::vector<Change> changes;
  for (const auto& row : *rows) changes.push_back({1, row});
  return after(stream_.with(*rows), changes);
}

OnlineStatistics OnlineStatistics::decayed(double factor) const {
  return factor == 1 ? *this : after(stream_.decayed(factor), {{factor, nullptr}});
}

// Applies the changes to the last request's updates if it can, and otherwise decides whether to
// start new ones. A start is put off until solves have cost about as much as it does, and for
// longer if the last start served too few requests to repay it.
OnlineStatistics::Outcome OnlineStatistics::follow(const Spec& spec) const {
  const Index count = Index(changes_.size()),
              capacity = RankOneUpdates::capacity(stream_.features());
  const CovarianceRule& rule = spec.covariance;
  const Index delay = !rule.ridged() ? 0 : 2 * stream_.classes() >= stream_.features() ? 1 : 3;
  if (!last_ || changes_.empty()) return last_.value_or(Outcome{nullptr, delay});
  if (last_->updates) {
    auto updates = std::make_shared<RankOneUpdates>(*last_->updates);
    const auto apply = [&](const Change& change) {
      updates->decay(change.factor);
      return !change.row || updates->add(*change.row);
    };
    if (std::all_of(changes_.begin(), changes_.end(), apply) &&
        updates->scoring(rule, spec.decision.priors_for(updates->counts())))
      return {updates, 0, last_->served + 1};
    if (last_->served <= delay + 1) return {nullptr, 4 * (delay + 1)};
  }
  if (last_->wait > 0) return {nullptr, last_->wait - 1};

  double weight = 0;
  for (const Change& change : changes_) weight += change.row ? change.row->weight : 0;
  const double growth = weight / statistics()->counts.sum();
  const bool lasts = !rule.ridged() || (count * kLeastServedWithRidge <= capacity &&
                                        growth * kLeastServedWithRidge <= kGrowthInARange);
  if (!chosen(Path::rank_one_updates, lasts)) return {};
  std::optional<RankOneUpdates> started =
      RankOneUpdates::start(statistics(), rule, growth / double(count));
  if (!started || !started->scoring(rule, spec.decision.priors_for(started->counts())))
    return {nullptr, capacity};
  return {std::make_shared<const RankOneUpdates>(std::move(*started))};
}

std::shared_ptr<const UpdatedModel> OnlineStatistics::model(const Spec& spec) const {
  if (!spec.uses_only(option::kPlainLinear)) return nullptr;
  const auto& updates = own_.or_made_by([&] { return follow(spec); }).updates;
  if (!updates) return nullptr;
  // The outcome may have been decided for another Spec, so the scoring is worked out for this one.
  auto scoring = updates->scoring(spec.covariance, spec.decision.priors_for(updates->counts()));
  if (!scoring) return nullptr;
  return std::make_shared<const UpdatedModel>(updates, std::move(*scoring), spec.decision.costs);
}

}  // namespace fisherlda
