// Learning while predicting: a stream whose model follows its rows, where predictions come between
// every few of them.
#pragma once

#include "core/predict/request.hpp"
#include "core/train/rank_one.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

// The scores of train(statistics, spec), for a few rows at a time.
class UpdatedModel {
 public:
  UpdatedModel(std::shared_ptr<const RankOneUpdates> updates, RankOneUpdates::Scoring scoring,
               Costs costs)
      : updates_(std::move(updates)), scoring_(std::move(scoring)), costs_(std::move(costs)) {}

  // The results to a row, with k those of the top few; 0 for an output that needs the solved model.
  Index columns(Output output, Index k = 0) const;

  // False where the solved model should answer, or say what is wrong with the rows.
  bool answer(const Rows& rows, const Request& request) const;

 private:
  const std::shared_ptr<const RankOneUpdates> updates_;
  const RankOneUpdates::Scoring scoring_;
  const Costs costs_;
  mutable std::atomic<Index> answered_{0};  // rows so far
};

// A value. Threads may share one.
class OnlineStatistics {
 public:
  explicit OnlineStatistics(std::shared_ptr<const Statistics> s) : stream_(std::move(s)) {}

  // Nothing unless the rows can wait; they must then be merged in the usual way.
  std::optional<OnlineStatistics> with(const Sample& sample) const;
  OnlineStatistics decayed(double factor) const;

  const Stream& stream() const { return stream_; }
  const std::shared_ptr<const Statistics>& statistics() const { return stream_.statistics(); }

  // Null where solving the statistics is the better way, or the only one.
  std::shared_ptr<const UpdatedModel> model(const Spec& spec) const;

 private:
  // What became of the last request for a model.
  struct Outcome {
    std::shared_ptr<const RankOneUpdates> updates;
    Index wait = 0;    // requests to be answered by a solve before updates are started
    Index served = 0;  // requests that the updates have answered since they were
  };

  // A decay, and then perhaps a row.
  struct Change {
    double factor;
    std::shared_ptr<const StreamRow> row;
  };

  OnlineStatistics after(Stream stream, const std::vector<Change>& changes) const;
  Outcome follow(const Spec& spec) const;

  Stream stream_;
  std::optional<Outcome> last_;  // nothing if that was many rows ago
  std::vector<Change> changes_;  // since then
  Lazy<Outcome> own_{nullptr};   // for this value, as its first request decided
};

}  // namespace fisherlda
