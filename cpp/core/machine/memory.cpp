#include "core/machine/memory.hpp"

#include <atomic>
#include <cstdio>

#include "core/machine/parallel.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace fisherlda {
namespace {

std::atomic<double> memory_limit{kInfinity};

// Faulting a large matrix in by 4 KiB pages costs more than filling it.
void prefer_huge_pages([[maybe_unused]] Matrix& m) {
#ifdef __linux__
  constexpr std::uintptr_t kPage = 4096, kHugePage = 2 << 20;
  const auto bytes = static_cast<std::uintptr_t>(m.size()) * sizeof(double);
  if (bytes < 2 * kHugePage) return;
  const auto start = reinterpret_cast<std::uintptr_t>(m.data());
  madvise(reinterpret_cast<void*>(start & ~(kPage - 1)), bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace

void set_memory_limit(double bytes) { memory_limit = bytes; }

void require_memory(double copies, Index rows, Index cols, const char* what, const char* remedy) {
  const double bytes = copies * double(rows) * double(cols) * sizeof(double);
  if (bytes <= memory_limit) return;
  char text[512];
  std::snprintf(text, sizeof text,
                "%s (%td x %td) would take %.1f GB of memory, and this machine has %.1f GB. %s",
                what, rows, cols, bytes / 1e9, memory_limit / 1e9, remedy);
  throw TooLarge(text);
}

void require_square_memory(double copies, Index d) {
  require_memory(copies, d, d, "Working with scatter matrices of features by features",
                 "Reduce the number of features first, for example with PCA or TruncatedSVD. "
                 "QDA keeps one such matrix for each class: check that y holds classes and not "
                 "a continuous target, or use LDA.");
}

Matrix uninitialized(Index rows, Index cols) {
  require_memory(1, rows, cols, "A working matrix", "Use fewer features or classes.");
  Matrix m(rows, cols);
  prefer_huge_pages(m);
  return m;
}

Matrix zeros(Index rows, Index cols) {
  Matrix m = uninitialized(rows, cols);
  parallel_rows(rows, cols, [&](Span s) { m.middleRows(s.begin, s.size()).setZero(); });
  return m;
}

}  // namespace fisherlda
