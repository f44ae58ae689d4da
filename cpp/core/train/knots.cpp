#include "core/train/knots.hpp"

#include <cstring>
#include <numeric>
#include <utility>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/copies.hpp"

namespace fisherlda {
namespace {

// Above this many rows, the inner knots come from a fixed sample of them.
constexpr Index kMostSorted = 1000000;

// Columns are sorted this many at a time, between looks at the size of the basis.
constexpr Index kColumnsAtOnce = 16;

// A radix sort, which for long columns is several times as fast as comparing. With its sign bit
// flipped, and all its bits if it is negative, a double is in the order of its integer.
void sort_values(std::vector<double>& values) {
  constexpr int kBits = 11, kDigits = 6;
  constexpr std::size_t kFewest = 1500, kRadix = 1 << kBits;
  if (values.size() < kFewest) return std::sort(values.begin(), values.end());
  const auto digit = [](double value, int place) {
    std::uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    bits ^= std::uint64_t(std::int64_t(bits) >> 63) | std::uint64_t(1) << 63;
    return bits >> (place * kBits) & (kRadix - 1);
  };
  std::vector<std::uint32_t> counts(kDigits * kRadix);
  for (const double value : values) {
    for (int place = 0; place < kDigits; ++place) ++counts[place * kRadix + digit(value, place)];
  }
  std::vector<double> sorted(values.size());
  for (int place = 0; place < kDigits; ++place) {
    std::uint32_t* const next = &counts[place * kRadix];
    if (next[digit(values[0], place)] == values.size()) continue;  // they all agree here
    std::exclusive_scan(next, next + kRadix, next, 0u);
    for (const double value : values) sorted[next[digit(value, place)]++] = value;
    values.swap(sorted);
  }
}

// Ascending. A value within four roundings of the one below is the same value.
std::vector<double> distinct_values(const Rows& rows, Index j, const Indices& sampled) {
  std::vector<double> values(rows.count);
  rows.read_column(j, values.data());
  if (!sampled.empty()) {
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    std::vector<double> some{*low, *high};
    for (const Index i : sampled) some.push_back(values[i]);
    values = std::move(some);
  }
  sort_values(values);
  std::size_t kept = 0;
  double below = -kInfinity;
  for (const double value : values) {
    const double size = std::abs(value), gap = value - std::exchange(below, value);
    if (gap > 4 * kEpsilon * size + 1e-300 || gap > 4 * (std::nextafter(size, kInfinity) - size))
      values[kept++] = value;
  }
  values.resize(kept);
  return values;
}

std::vector<double> knots_among(const std::vector<double>& values, Index most) {
  const Index last = Index(values.size()) - 1, count = std::min(most, last + 1);
  const double step = double(last) / double(std::max<Index>(count - 1, 1));
  std::vector<double> knots(count);
  for (Index i = 0; i < count; ++i) knots[i] = values[std::lrint(double(i) * step)];
  return knots;
}

}  // namespace

Splines place_knots(const Rows& rows, const Vector& varies, int degree, Index most) {
  const Indices varying = where_positive(varies);
  const Index total = Index(varying.size());
  const Indices sampled =
      rows.count > kMostSorted ? thinned_rows(rows.count, kMostSorted) : Indices();
  std::vector<std::vector<double>> columns(total);
  Index size = 0, longest = 1;
  for (Index b = 0; b * kColumnsAtOnce < total; ++b) {
    const Span some = piece(b, kColumnsAtOnce, total);
    parallel_for(some.size(), [&](Index c) {
      columns[some.begin + c] =
          knots_among(distinct_values(rows, varying[some.begin + c], sampled), most);
    });
    for (Index c = some.begin; c < some.end; ++c) {
      const Index count = Index(columns[c].size());
      size += count > 2 ? count + degree - 2 : count - 1;
      longest = std::max(longest, count);
    }
    // Each column to come adds a function at least, and is likely to be like these.
    if (const Index least = size + total - some.end; least > kLargestBasis)
      require_basis_size(std::max(double(size) * double(total) / double(some.end), double(least)));
  }
  Matrix knots = zeros(rows.width, longest);
  for (Index c = 0; c < total; ++c) {
    for (Index i = 0; i < longest; ++i)
      knots(varying[c], i) = columns[c][std::min<std::size_t>(i, columns[c].size() - 1)];
  }
  return {std::move(knots), degree};
}

}  // namespace fisherlda
