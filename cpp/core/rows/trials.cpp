#include "core/rows/trials.hpp"

#include <cstring>

namespace fisherlda {

Matrix Trials::read(Index task, const Indices* chosen) const {
  const Index times = Index(offsets.size()), centre = task / times;
  const Index* const columns = starts.empty() ? nullptr : neighbours.data() + starts[centre];
  Matrix x(chosen ? Index(chosen->size()) : count,
           starts.empty() ? features : starts[centre + 1] - starts[centre]);
  const auto gather = [&](auto value) {
    const Index width = x.cols();
    Indices places(width);
    for (Index j = 0; j < width; ++j) places[j] = (columns ? columns[j] : j) * feature_bytes;
    for (Index i = 0; i < x.rows(); ++i) {
      const char* const trial =
          data + offsets[task % times] + (chosen ? (*chosen)[i] : i) * trial_bytes;
      double* const row = x.row(i).data();
      for (Index j = 0; j < width; ++j) {
        std::memcpy(&value, trial + places[j], sizeof value);
        row[j] = value;
      }
    }
  };
  single ? gather(float()) : gather(double());
  if ((x.array() * 0).sum() != 0) throw NotFinite{};
  return x;
}

}  // namespace fisherlda
