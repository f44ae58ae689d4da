// Statistics that take a few rows at a time.
//
// A merge copies every class's mean, however few rows it adds. So ordinary rows wait, and are
// merged when there are enough of them or when the statistics are read. Like Statistics, it is a
// value.
#pragma once

#include "core/statistics/statistics.hpp"

namespace fisherlda {

struct StreamRow {
  Vector x;
  Label label;
  double weight;
};
using StreamRows = std::vector<std::shared_ptr<const StreamRow>>;

class Stream {
 public:
  static constexpr Index kMostInAChunk = 32;

  explicit Stream(std::shared_ptr<const Statistics> s);

  // Whether rows may wait in a stream that starts with these.
  static bool suits(const Statistics& s);

  // The sample's rows of some weight, if they can wait: they are few, their classes have rows
  // already, and none is so far out that a merge might refuse it.
  std::optional<StreamRows> rows_that_can_wait(const Sample& sample) const;

  Stream with(const StreamRows& rows) const;
  Stream decayed(double factor) const;

  Index classes() const { return start_->classes(); }
  Index features() const { return start_->features(); }
  const std::shared_ptr<const Statistics>& statistics() const { return *merged_; }

 private:
  Stream(std::shared_ptr<const Statistics> s, double fading, StreamRows rows,
         std::vector<double> weights);

  std::shared_ptr<const Statistics> start_;
  double fading_;  // of its weights since
  StreamRows rows_;
  std::vector<double> weights_;  // of those, as they have faded
  Lazy<std::shared_ptr<const Statistics>> merged_;
};

}  // namespace fisherlda
