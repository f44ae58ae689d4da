// The fast paths, and the switches with which tests force and watch them.
//
// A function named plan_... says whether to take a path. It first rules out the inputs for which
// the path would be wrong, and then hands its judgement of the cost to `chosen`. The code of the
// path itself calls `note_taken`.
#pragma once

#include <atomic>
#include <cstdint>

namespace fisherlda {

// clang-format off
#define FISHERLDA_EACH_PATH(X) \
  X(sparse_statistics)    /* the scatter is kept as the sparse rows themselves */ \
  X(factored_statistics)  /* the scatter of wide data is kept as its centred rows */ \
  X(integer_products)     /* of rows of 8-bit and 16-bit integers */ \
  X(float32_products)     /* of float32 rows, where that cannot show in the probabilities */ \
  X(short_rows)           /* the whole scatter stays in registers */ \
  X(column_prefetch)      /* for columns that lie apart */ \
  X(rows_by_class)        /* each class's scatter is gathered from its own rows, apart */ \
  X(shared_scatter)       /* several targets take their scatters from one total */ \
  X(class_pass)           /* Ledoit and Wolf's estimate, with one class's scatter at a time */ \
  X(iteration)            /* conjugate gradients, in place of a factorisation */ \
  X(own_eigensolver)      /* threaded, in place of Eigen's */ \
  X(partial_eigensolver)  /* only the kept axes are found, until the rest are asked for */ \
  X(waiting_rows)         /* a stream's single rows wait, and are merged together */ \
  X(rank_one_updates)     /* a solved model follows them, and is not solved again */ \
  X(own_rank)             /* a model of reduced rank is kept and scored along its axes */ \
  X(float32_screen)       /* rows are scored in float32, and close calls again in float64 */ \
  X(integer_screen)       /* the same in 16-bit integers, for the likeliest of many classes */ \
  X(row_scoring)          /* rows stay rows, and are not transposed into the lanes of vectors */ \
  X(row_screen)           /* one row is scored against 8-bit weights first */ \
  X(few_classes)          /* one row is scored in registers */ \
  X(float32_ratios)       /* the product behind a matrix of PLDA's ratios */ \
  X(conditioning)         /* missing columns are taken out of the precision, with no new solve */ \
  X(sparse_weights)       /* sparse rows meet only the weights of their cells */ \
  X(merged_folds)         /* training sets are merged from the statistics of the folds */ \
  X(shared_shifts)        /* the same by plain sums, for small decoding tasks */ \
  X(shared_decomposition) /* permutations of the labels share one eigenproblem */ \
  X(tuned_batches)        /* small tuned fits are reduced together, one to a lane */ \
  X(leave_one_out)        /* by downdating, in place of refits */ \
  X(calibration_formula)  /* held-out scores by downdating, in place of ten refits */
// clang-format on

#define FISHERLDA_PATH_NAME(name) name,
enum class Path { FISHERLDA_EACH_PATH(FISHERLDA_PATH_NAME) };
#undef FISHERLDA_PATH_NAME

// A bit for each Path.
struct PathSwitches {
  std::atomic<std::uint32_t> forced_on{0}, forced_off{0}, taken{0};
};
inline PathSwitches path_switches;

constexpr std::uint32_t bit_of(Path path) { return std::uint32_t(1) << int(path); }

// Whether to take a path: `pays`, unless a test has forced it on or off.
inline bool chosen(Path path, bool pays = true) {
  const auto& forced = pays ? path_switches.forced_off : path_switches.forced_on;
  return pays != bool(forced.load(std::memory_order_relaxed) & bit_of(path));
}

inline bool is_forced(Path path) { return chosen(path, false); }

// Only the first call writes, so threads do not contend.
inline void note_taken(Path path) {
  if (!(path_switches.taken.load(std::memory_order_relaxed) & bit_of(path)))
    path_switches.taken |= bit_of(path);
}

}  // namespace fisherlda
