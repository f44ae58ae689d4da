#include "api/statistics.hpp"

#include "core/machine/memory.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda::library {
namespace {

void absorb(fisherlda_Statistics& s, std::shared_ptr<const Statistics> added) {
  if (s.gathered)
    added = std::make_shared<const Statistics>(merged(*s.gathered->statistics(), *added));
  s.gathered = OnlineStatistics(std::move(added));
}

fisherlda_Statistics* statistics_of(Stored stored) {
  auto* const s = std::get_if<Statistics>(&stored.contents);
  if (!s) throw BadFile("it holds a model, and not statistics");
  if (s->classes() == 0) throw BadFile("its statistics are empty, with no features or classes");
  return new fisherlda_Statistics{
      s->features(), s->classes(), s->per_class,
      std::make_shared<const Names>(std::move(stored.names), s->classes(), s->features()),
      OnlineStatistics(std::make_shared<const Statistics>(std::move(*s)))};
}

}  // namespace

void statistics_create(int64_t features, int64_t classes, int per_class,
                       fisherlda_Statistics** out) {
  auto& made = cleared(out);
  constexpr Index kMost = std::numeric_limits<Label>::max();
  if (features < 1 || features > kMost) refuse("features", "must be from 1 to 2^31 - 1");
  if (classes < 1 || classes > kMost) refuse("classes", "must be from 1 to 2^31 - 1");
  constexpr Index kNumbersBesideAMean = 8;  // a class's label, count and so on
  require_memory(3, classes, features + kNumbersBesideAMean, "The class means",
                 "Use fewer features or classes.");
  made = new fisherlda_Statistics{features, classes, per_class != 0,
                                  std::make_shared<const Names>(classes), std::nullopt};
}

void statistics_copy(const fisherlda_Statistics* statistics, fisherlda_Statistics** out) {
  auto& made = cleared(out);
  made = new fisherlda_Statistics(given(statistics, "statistics"));
}

void statistics_load(const char* path, fisherlda_Statistics** out) {
  auto& made = cleared(out);
  made = on_file("load", path, [](const std::string& name) { return statistics_of(load(name)); });
}

void statistics_load_bytes(const void* bytes, size_t size, fisherlda_Statistics** out) {
  auto& made = cleared(out);
  made = statistics_of(load_bytes(bytes, size));
}

void statistics_save(const fisherlda_Statistics* statistics, const char* path) {
  const fisherlda_Statistics& s = given(statistics, "statistics");
  const DenseRows none = rows_of<double>(nullptr, 0, s.features);
  const auto gathered = s.gathered ? s.gathered->statistics()
                                   : std::make_shared<const Statistics>(accumulate(
                                         {none, nullptr, nullptr, s.classes}, {s.per_class}));
  on_file("save", path, [&](const std::string& name) { save(name, *gathered, s.names->stored); });
}

template <class T>
void statistics_update(fisherlda_Statistics* statistics, const T* X, const int32_t* labels,
                       int64_t n, const double* weights) {
  fisherlda_Statistics& s = given(statistics, "statistics");
  const DenseRows rows = rows_of(X, n, s.features);
  const Sample sample{rows, array_of(labels, n, 1, "labels"), weights, s.classes};
  sample.check();
  if (n == 0) return;
  if (auto waiting = s.gathered ? s.gathered->with(sample) : std::nullopt) {
    s.gathered = std::move(waiting);
  } else {
    absorb(s, std::make_shared<const Statistics>(
                  accumulate_present(sample, {s.per_class, /*allow_single=*/true})));
  }
}

template void statistics_update(fisherlda_Statistics*, const float*, const int32_t*, int64_t,
                                const double*);
template void statistics_update(fisherlda_Statistics*, const double*, const int32_t*, int64_t,
                                const double*);

void statistics_merge(fisherlda_Statistics* statistics, const fisherlda_Statistics* other) {
  fisherlda_Statistics& a = given(statistics, "statistics");
  const fisherlda_Statistics& b = given(other, "other");
  const auto shape = [](const fisherlda_Statistics& s) {
    return std::to_string(s.features) + " features and " + std::to_string(s.classes) + " classes";
  };
  if (a.features != b.features || a.classes != b.classes)
    throw std::invalid_argument("Statistics of " + shape(a) + " cannot be merged with those of " +
                                shape(b) + ".");
  require(a.per_class == b.per_class,
          "Statistics that keep the scatter of each class cannot be merged with ones that do not.");
  require(a.names->labels == b.names->labels,
          "These statistics give their classes different labels, so they cannot be merged.");
  const auto &ours = a.names->features, &theirs = b.names->features;
  require(ours.empty() || theirs.empty() || ours == theirs,
          "These statistics give their features different names, so they cannot be merged.");
  if (b.gathered) absorb(a, b.gathered->statistics());
  if (ours.empty() && !theirs.empty()) a.names = b.names;
}

void statistics_decay(fisherlda_Statistics* statistics, double factor) {
  fisherlda_Statistics& s = given(statistics, "statistics");
  if (!(factor > 0 && factor <= 1)) refuse("factor", "must be above 0 and at most 1");
  if (s.gathered) s.gathered = s.gathered->decayed(factor);
}

void statistics_shape(const fisherlda_Statistics* statistics, int64_t* features, int64_t* classes) {
  given(features, "features") = given(statistics, "statistics").features;
  given(classes, "classes") = statistics->classes;
}

void statistics_counts(const fisherlda_Statistics* statistics, double* out) {
  const fisherlda_Statistics& s = given(statistics, "statistics");
  given(out, "out");
  for (Index k = 0; k < s.classes; ++k)
    out[k] = s.gathered ? s.gathered->statistics()->counts[k] : 0;
}

}  // namespace fisherlda::library
