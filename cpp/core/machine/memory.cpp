#include "core/machine/memory.hpp"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <utility>

#include "core/machine/parallel.hpp"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace fisherlda {
namespace {

std::atomic<double> memory_limit{kInfinity};
thread_local MemoryReuse* reuse = nullptr;

// Faulting a large matrix in by small pages costs more than filling it.
void prefer_huge_pages([[maybe_unused]] double* numbers, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const auto start = reinterpret_cast<std::uintptr_t>(numbers),
             page = std::uintptr_t(getpagesize());
  madvise(reinterpret_cast<void*>(start & ~(page - 1)), bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace

double* allocate_numbers(std::size_t count) {
  if (double* const spare = reuse ? reuse->take(count) : nullptr) return spare;
  eigen::check_size_for_overflow<double>(count);
  auto* const numbers = static_cast<double*>(eigen::aligned_malloc(count * sizeof(double)));
  prefer_huge_pages(numbers, count * sizeof(double));
  return numbers;
}

void release_numbers(double* numbers, std::size_t count) noexcept {
  if (!reuse || !reuse->keep(numbers, count)) eigen::aligned_free(numbers);
}

MemoryReuse::MemoryReuse() : outer_(reuse) { reuse = this; }

MemoryReuse::~MemoryReuse() {
  reuse = outer_;
  for (auto& ways : spares_) {
    for (Spares& list : ways) {
      while (list.first) eigen::aligned_free(pop(list));
    }
  }
}

double* MemoryReuse::pop(Spares& list) {
  double* const numbers = list.first;
  std::memcpy(&list.first, numbers, sizeof list.first);
  return numbers;
}

double* MemoryReuse::take(std::size_t count) {
  for (Spares *list = bin(count), *end = list + kWays; list != end; ++list) {
    if (list->count != count || !list->first) continue;
    held_ -= count;
    return pop(*list);
  }
  return nullptr;
}

bool MemoryReuse::keep(double* numbers, std::size_t count) {
  if (count == 0 || held_ + count > kMostNumbers) return false;
  for (Spares *list = bin(count), *end = list + kWays; list != end; ++list) {
    if (list->first && list->count != count) continue;
    std::memcpy(numbers, &list->first, sizeof list->first);
    *list = {numbers, count};
    held_ += count;
    return true;
  }
  return false;
}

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
  require_memory(
      copies, d, d, "Working with scatter matrices of features by features",
      "Reduce the number of features first, for example with PCA. "
      "QDA keeps one such matrix for each class: check that the labels are classes and not "
      "a continuous target, or use LDA.");
}

Matrix uninitialized(Index rows, Index cols) {
  require_memory(1, rows, cols, "A working matrix", "Use fewer features or classes.");
  return Matrix(rows, cols);
}

Matrix copied(MatrixIn m) {
  Matrix copy = uninitialized(m.rows(), m.cols());
  parallel_rows(m.rows(), m.cols(), [&](Span s) {
    copy.middleRows(s.begin, s.size()) = m.middleRows(s.begin, s.size());
  });
  return copy;
}

Matrix zeros(Index rows, Index cols) {
  Matrix m = uninitialized(rows, cols);
  parallel_rows(rows, cols, [&](Span s) { m.middleRows(s.begin, s.size()).setZero(); });
  return m;
}

}  // namespace fisherlda
