// What the scorers that keep rows as rows have in common: their memory, and their loop.
//
// Such a scorer has load(i, x) for the i-th row of a block, multiply(n) for all of them, and
// finish(i, row), which answers the request for that row of the job or returns false. It takes its
// memory from a Workspace when it is made.
#pragma once

#include "core/machine/memory.hpp"
#include "core/machine/prefetch.hpp"
#include "core/predict/job.hpp"

namespace fisherlda {

// Hands out arrays that start on cache lines. Without memory it only counts.
class Workspace {
 public:
  explicit Workspace(double* memory = nullptr) : start_(reinterpret_cast<char*>(memory)) {
    if (start_) start_ += -reinterpret_cast<std::uintptr_t>(start_) % kCacheLine;
  }

  template <class T>
  T* take(Index count) {
    T* const array = start_ ? reinterpret_cast<T*>(start_ + used_) : nullptr;
    used_ += round_up(count * Index(sizeof(T)), kCacheLine);
    return array;
  }

  // How many doubles of memory the arrays so far need.
  Index size() const { return (used_ + kCacheLine) / Index(sizeof(double)); }

 private:
  char* start_;
  Index used_ = 0;
};

// The memory that a Scorer needs for blocks of so many rows.
template <class Scorer, class... Layout>
Index workspace_size(const ScoringJob& job, Index block, const Layout&... layout) {
  Workspace counter;
  const Scorer unused(job, block, counter, layout...);
  return counter.size();
}

// Scores a job of one row, which lies in place, in the caller's memory.
template <class Scorer, class... Layout>
bool score_one_row(const ScoringJob& job, double* memory, const Layout&... layout) {
  Workspace space(memory);
  Scorer scorer(job, 1, space, layout...);
  job.rows.in_place().visit([&](const auto* x) { scorer.load(0, x); });
  scorer.multiply(1);
  return scorer.finish(0, 0);
}

template <class Scorer>
class RowBlocks {
 public:
  template <class... Layout>
  RowBlocks(const ScoringJob& job, Index block, const Layout&... layout)
      : job_(job),
        place_(job.rows.in_place()),
        memory_(workspace_size<Scorer>(job, block, layout...)),
        space_(memory_.data()),
        scorer_(job, block, space_, layout...) {}

  void score(Span span, Indices& left_over) {
    const Index n = span.size(), width = job_.rows.width;
    if (place_.by_row()) {
      place_.visit([&](const auto* x) {
        for (Index i = 0; i < n; ++i) scorer_.load(i, x + (span.begin + i) * place_.row_step);
      });
    } else {
      if (staging_.rows() < n) staging_.resize(n, simd::padded(width));
      job_.rows.read(span, {0, width}, staging_.data(), staging_.cols());
      for (Index i = 0; i < n; ++i) scorer_.load(i, staging_.row(i).data());
    }
    scorer_.multiply(n);
    for (Index i = 0; i < n; ++i) {
      if (!scorer_.finish(i, span.begin + i)) left_over.push_back(job_.place(span.begin + i));
    }
  }

 private:
  const ScoringJob& job_;
  const InPlace place_;
  Vector memory_;
  Workspace space_;
  Scorer scorer_;
  Matrix staging_;
};

// Scores all the rows of a job, and returns the places of those that are left over.
//
// A block's rows and products stay in the second-level cache. Where the weights fit the third, even
// a few rows are shared among threads; otherwise the weights are, so that they are read once.
template <class Scorer, class... Layout>
Indices score_rows(const ScoringJob& job, const Layout&... layout) {
  constexpr Index kBlockBytes = 384 << 10, kCachedWeights = 1 << 22;
  constexpr Index kRowsInATile = 6, kMostRows = 48;
  constexpr Index kCostOfANumber = 48;  // of loading or finishing one, in multiplications
  const Functions<double>& f = job.functions;
  const Index row_size = f.width + f.count + f.forms.factors.size();
  const bool is_cached = f.multiplications() <= kCachedWeights;

  // Each block reads all the weights, so blocks are larger where those come from memory.
  const Index bytes = is_cached ? kBlockBytes : 16 * kBlockBytes;
  const Index tiles = bytes / (row_size * Scorer::kNumberSize * kRowsInATile);
  const Index most = std::clamp(tiles * kRowsInATile, kRowsInATile, kMostRows);
  const Index least = is_cached ? 1 : most;

  // Sharing the weights occupies more threads, but leaves the rest of each row's work to one.
  Index threads = threads_for_rows(job, least);
  if (threads > 1 && threads < available_threads()) {
    const Index cost = job.row_cost(), alone = job.reading_cost + kCostOfANumber * row_size;
    const Index sharers = std::min<Index>(available_threads(), job.rows.count * cost / kLeastTask);
    if (cost / sharers + alone < (cost + alone) / threads) threads = 1;
  }
  return score_blocks(job, threads, least, most,
                      [&](Index block) { return RowBlocks<Scorer>(job, block, layout...); });
}

}  // namespace fisherlda
