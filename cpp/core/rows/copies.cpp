#include "core/rows/copies.hpp"

#include "core/machine/hash.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {

std::vector<std::uint64_t> row_hashes(const Rows& rows, Span wanted) {
  const SparseRows* const sparse = rows.sparse();
  std::vector<std::uint64_t> hashes(wanted.size());
  parallel_rows(wanted.size(), sparse ? 64 : 2 * rows.width, [&](Span part) {
    const Span span{wanted.begin + part.begin, wanted.begin + part.end};
    Matrix block(sparse ? 0 : span.size(), simd::padded(rows.width));
    if (!sparse) rows.read(span, {0, rows.width}, block.data(), block.cols());
    for (Index i = span.begin; i < span.end; ++i) {
      std::uint64_t hash = 0;
      if (sparse) {
        const Index row = rows.number(i);
        for (Index c = sparse->starts[row]; c < sparse->starts[row + 1]; ++c)
          hash += cell_hash(sparse->values[c], sparse->columns[c]);
      } else {
        const double* const x = block.row(i - span.begin).data();
        for (Index j = 0; j < rows.width; ++j) hash += cell_hash(x[j], j);
      }
      hashes[i - wanted.begin] = hash;
    }
  });
  return hashes;
}

Subsample distinct_rows(const Sample& sample) {
  std::vector<std::uint64_t> hashes = row_hashes(sample.rows, {0, sample.rows.count});
  for (Index i = 0; i < sample.rows.count; ++i)
    hashes[i] = scrambled(hashes[i] + std::uint64_t(sample.label(i)));
  Indices first, slots(hashes.size() + hashes.size() / 2 + 1, -1);
  std::vector<double> weights;
  for (Index i = 0; i < sample.rows.count; ++i) {
    if (i % (1 << 18) == 0) checkpoint();
    if (sample.weight(i) == 0) continue;
    std::size_t at = hashes[i] % slots.size();
    while (slots[at] >= 0 && hashes[first[slots[at]]] != hashes[i])
      at = at + 1 < slots.size() ? at + 1 : 0;
    if (slots[at] < 0) {
      slots[at] = Index(first.size());
      first.push_back(i);
      weights.push_back(0);
    }
    weights[slots[at]] += sample.weight(i);
  }
  if (Index(first.size()) == sample.rows.count) return Subsample(sample);
  if (std::count(weights.begin(), weights.end(), 1.0) == Index(weights.size())) weights.clear();
  return {{sample.rows, sample.labels, nullptr, sample.classes, sample.is_fold},
          std::move(first),
          std::move(weights)};
}

// One from each of `most` runs of rows.
Indices thinned_rows(Index n, Index most) {
  Indices chosen(std::min(n, most));
  for (Index i = 0, count = Index(chosen.size()); i < count; ++i) {
    const Index begin = i * n / count, end = (i + 1) * n / count;
    chosen[i] = begin + Index(scrambled(std::uint64_t(i) + 1) % std::uint64_t(end - begin));
  }
  return chosen;
}

Subsample thinned(const Sample& sample, Index most) {
  return {sample, thinned_rows(sample.rows.count, most)};
}

double kish_size(const Sample& sample) {
  if (!sample.weights) return double(sample.rows.count);
  const Eigen::Map<const Vector> weights(sample.weights, sample.rows.count);
  return 1 / (weights / weights.sum()).squaredNorm();
}

}  // namespace fisherlda
