#include "check.hpp"
#include "core/heldout/folds.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda::checks {

CHECK(stratified_folds_share_each_class_out) {
  const Problem p(60, 1);
  std::vector<int> tested(60);
  for (const Split& split : make_splits(Stratified{4}, p.labels.data(), 60, {})) {
    EXPECT((Subsample(p.sample(), split.test)->counts().array() == 5).all());
    for (const Index i : split.test) ++tested[i];
  }
  EXPECT(tested == std::vector<int>(60, 1));
}

CHECK(merged_training_sets_are_those_of_their_rows) {
  const Problem p(90, 6);
  for (const Folds& folds : {Folds(Stratified{5}), Folds(LeaveOneOut{})}) {
    const std::vector<Split> splits = make_splits(folds, p.labels.data(), 90, {});
    std::size_t visits = 0;
    for_each_training_set(p.sample(), splits, false, [&](Index s, const Statistics& found) {
      const Statistics own = accumulate(*Subsample(p.sample(), splits[s].training_rows(90)));
      EXPECT(near(found.within_scatter().dense(), own.within_scatter().dense()));
      ++visits;
    });
    EXPECT(visits == splits.size());
  }
}

}  // namespace fisherlda::checks
