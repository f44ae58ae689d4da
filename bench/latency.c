/* Times single rows. Each line is the median and 99.9th percentile in ns, and the labels' sum. */
#include <fisherlda.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "model.h"

enum { ROWS = 1000, CALLS = 500 * ROWS };

static unsigned char file[1 << 16];
static double rows[ROWS][model_N_FEATURES];
static float single[ROWS][model_N_FEATURES];
static long times[CALLS];

static long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000L + t.tv_nsec;
}

static int ascending(const void* a, const void* b) {
  return (*(const long*)a > *(const long*)b) - (*(const long*)a < *(const long*)b);
}

int main(void) {
  fisherlda_model model;
  const size_t size = fread(file, 1, sizeof file, fopen("model.flda", "rb"));
  if (fisherlda_open(&model, file, size) || !fread(rows, sizeof rows, 1, fopen("rows", "rb")))
    return 1;
  for (int i = 0; i < ROWS; ++i) {
    for (int j = 0; j < model_N_FEATURES; ++j) single[i][j] = (float)rows[i][j];
  }
  for (int way = 0; way < 3; ++way) {
    volatile long total = 0;
    for (int call = 0; call < CALLS; ++call) {
      const long start = now();
      if (way == 1) total += fisherlda_predict(&model, rows[call % ROWS]);
      if (way == 2) total += model_predict(single[call % ROWS]);
      times[call] = now() - start;
    }
    qsort(times, CALLS, sizeof *times, ascending);
    printf("%ld %ld %ld\n", times[CALLS / 2], times[CALLS - CALLS / 1000], total / (CALLS / ROWS));
  }
  return 0;
}
