// Prints the float64 operations and the bytes read in a second, on a given number of threads.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#if defined(__AVX512F__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif
using Vec = double __attribute__((vector_size(kBytes)));

volatile double sink = 0.5;

template <class Work>
double best_time(int threads, const Work& work) {
  double best = 1e9;
  for (int run = 0; run < 30; ++run) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> team;
    for (int t = 0; t < threads; ++t) team.emplace_back(work, t);
    for (std::thread& member : team) member.join();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  return best;
}

int main(int, char** argv) {
  const int threads = std::atoi(argv[1]);
  constexpr long kChains = 12, kSteps = 20'000'000;
  const double arithmetic = best_time(threads, [](int) {
    const Vec factor = Vec{} + sink;
    Vec chains[kChains];
    for (int c = 0; c < kChains; ++c) chains[c] = factor + double(c);
    for (long i = 0; i < kSteps; ++i) {
      for (Vec& chain : chains) chain = chain * factor + factor;
    }
    for (const Vec& chain : chains) sink = chain[0] + chain[1] > 0 ? 0.5 : 0.25;
  });

  constexpr long kTotal = 1 << 30, kStreams = 4;
  Vec* const memory = static_cast<Vec*>(std::aligned_alloc(2 << 20, kTotal));
#ifdef __linux__
  madvise(memory, kTotal, MADV_HUGEPAGE);  // as NumPy does
#endif
  std::fill_n(memory, kTotal / kBytes, Vec{} + 1.0);
  const long length = kTotal / kBytes / threads / kStreams;
  const double reading = best_time(threads, [&](int t) {
    Vec sums[kStreams] = {};
    for (long i = 0; i < length; ++i) {
      for (long s = 0; s < kStreams; ++s) sums[s] += memory[(t * kStreams + s) * length + i];
    }
    for (const Vec& sum : sums) {
      for (int lane = 0; lane < kBytes / 8; ++lane) sink = sum[lane];
    }
  });
  std::printf("%g %g\n", threads * 2.0 * kChains * kSteps * (kBytes / 8) / arithmetic,
              kTotal / reading);
}
