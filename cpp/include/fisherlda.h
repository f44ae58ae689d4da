/* fisherlda.h: predictions from a saved fisherlda LDA or QDA model.
 *
 * One C99 header, usable from C++. It needs only libm, allocates nothing and keeps no state, so
 * any number of threads may share a model. The file format is in docs/model-format.md.
 *
 *     fisherlda_model model;
 *     int status = fisherlda_open(&model, bytes, size);
 *     if (status != FISHERLDA_OK) puts(fisherlda_message(status));
 *     else printf("class %d\n", fisherlda_predict(&model, row));
 *
 * The model points into the buffer, which may have any alignment and must outlive it unchanged.
 * Do not compile with -ffast-math: it removes the checks for values that are not finite.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef FISHERLDA_H
#define FISHERLDA_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FISHERLDA_FORMAT_VERSION 1
#define FISHERLDA_HEADER_SIZE 152

enum fisherlda_status {
  FISHERLDA_OK = 0,
  FISHERLDA_FOREIGN = -1,
  FISHERLDA_NEWER = -2,
  FISHERLDA_TRUNCATED = -3,
  FISHERLDA_DAMAGED = -4,
  FISHERLDA_UNSUPPORTED = -5,
  FISHERLDA_NOT_FINITE = -6
};

enum fisherlda_kind {
  FISHERLDA_LINEAR = 1,
  FISHERLDA_QUADRATIC = 2,
  FISHERLDA_MAPPED = 3,
  FISHERLDA_STATISTICS = 4
};

/* In file order. The first two hold bytes and the others float64. */
enum fisherlda_section {
  FISHERLDA_METADATA,
  FISHERLDA_LABELS,
  FISHERLDA_CENTRE,
  FISHERLDA_BIAS,
  FISHERLDA_WEIGHTS,
  FISHERLDA_COMMON,
  FISHERLDA_AXES,
  FISHERLDA_ORIGIN,
  FISHERLDA_MEANS,
  FISHERLDA_FACTORS,
  FISHERLDA_PRECISIONS,
  FISHERLDA_PARAMETERS,
  FISHERLDA_TABLE,
  FISHERLDA_COUNTS,
  FISHERLDA_OWNERS,
  FISHERLDA_SECTIONS
};

typedef struct {
  const unsigned char* data;
  size_t rows, cols;
} fisherlda_array;

typedef struct {
  uint32_t kind;
  size_t n_features, n_classes;
  size_t n_axes; /* the width of the projection; 0 for QDA */
  fisherlda_array sections[FISHERLDA_SECTIONS];
} fisherlda_model;

static inline const char* fisherlda_message(int status) {
  switch (status) {
    case FISHERLDA_FOREIGN:
      return "foreign file: it is not a fisherlda file";
    case FISHERLDA_NEWER:
      return "newer format version than this release reads: upgrade fisherlda";
    case FISHERLDA_TRUNCATED:
      return "truncated file: it ends before its stated size";
    case FISHERLDA_DAMAGED:
      return "damaged file: its checksum, size or contents are wrong";
    case FISHERLDA_UNSUPPORTED:
      return "unsupported: C reads only LDA and QDA models, and only LDA has a projection";
    case FISHERLDA_NOT_FINITE:
      return "the row holds NaN or infinity, or values too large to score";
    default:
      return "no error";
  }
}

/* ---- Parsing. Names that end in an underscore are internal. ---- */

static inline uint32_t fisherlda_u32_(const unsigned char* p) {
  return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static inline uint64_t fisherlda_u64_(const unsigned char* p) {
  return (uint64_t)fisherlda_u32_(p) | (uint64_t)fisherlda_u32_(p + 4) << 32;
}

typedef char fisherlda_needs_a_64_bit_double_[sizeof(double) == 8 ? 1 : -1];

static inline double fisherlda_at_(const fisherlda_array* a, size_t index) {
  const uint64_t bits = fisherlda_u64_(a->data + 8 * index);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* The CRC-32 of zlib. */
static inline uint32_t fisherlda_checksum_(const unsigned char* data, size_t size) {
  uint32_t table[256], crc = 0xFFFFFFFFu;
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t entry = byte;
    for (int bit = 0; bit < 8; ++bit) entry = (entry >> 1) ^ (entry & 1 ? 0xEDB88320u : 0);
    table[byte] = entry;
  }
  for (size_t i = 0; i < size; ++i) crc = (crc >> 8) ^ table[(crc ^ data[i]) & 0xFF];
  return ~crc;
}

/* Judges a file of `size` bytes by its first FISHERLDA_HEADER_SIZE, or by all if it is shorter. */
static inline int fisherlda_check_header(const void* start, uint64_t size) {
  const unsigned char* bytes = (const unsigned char*)start;
  if (size == 0) return FISHERLDA_TRUNCATED;
  if (memcmp(bytes, "\211FLDA\r\n\032", size < 8 ? (size_t)size : 8)) return FISHERLDA_FOREIGN;
  if (size < 12) return FISHERLDA_TRUNCATED;
  if (fisherlda_u32_(bytes + 8) > FISHERLDA_FORMAT_VERSION) return FISHERLDA_NEWER;
  if (size < FISHERLDA_HEADER_SIZE + 4) return FISHERLDA_TRUNCATED;
  uint64_t needed = FISHERLDA_HEADER_SIZE + 4;
  for (int s = 0; s < FISHERLDA_SECTIONS; ++s) {
    const uint64_t cells =
        (uint64_t)fisherlda_u32_(bytes + 32 + 8 * s) * fisherlda_u32_(bytes + 36 + 8 * s);
    if (cells >> 52) return FISHERLDA_DAMAGED;
    needed += s < FISHERLDA_CENTRE ? (cells + 7) / 8 * 8 : cells * 8;
  }
  if (fisherlda_u32_(bytes + 8) == 0 || fisherlda_u64_(bytes + 16) != needed || size > needed) {
    return FISHERLDA_DAMAGED;
  }
  return size < needed ? FISHERLDA_TRUNCATED : FISHERLDA_OK;
}

/* Whether a section has this shape. It is then struck off `unchecked`. */
static inline int fisherlda_is_(const fisherlda_model* m, unsigned* unchecked, int section,
                                size_t rows, size_t cols) {
  const fisherlda_array* a = &m->sections[section];
  if (rows == 0 || cols == 0 ? a->rows != 0 : a->rows != rows || a->cols != cols) return 0;
  *unchecked &= ~(1u << section);
  return 1;
}

static inline int fisherlda_shapes_fit_(const fisherlda_model* m) {
  const fisherlda_array* s = m->sections;
  const size_t classes = m->n_classes, factors = s[FISHERLDA_FACTORS].rows;
  const size_t width = m->kind == FISHERLDA_MAPPED ? s[FISHERLDA_CENTRE].cols : m->n_features;
  unsigned left = 0; /* a bit for each section that is present and not yet accounted for */
  for (int i = FISHERLDA_CENTRE; i < FISHERLDA_SECTIONS; ++i) left |= s[i].rows ? 1u << i : 0;
#define FISHERLDA_IS_(name, rows, cols) fisherlda_is_(m, &left, FISHERLDA_##name, rows, cols)
  int fit;
  if (m->kind == FISHERLDA_STATISTICS) {
    fit = FISHERLDA_IS_(PARAMETERS, 1, 3) && FISHERLDA_IS_(COUNTS, 1, classes) &&
          FISHERLDA_IS_(MEANS, classes, width) && FISHERLDA_IS_(FACTORS, factors, width);
    (void)FISHERLDA_IS_(OWNERS, 1, factors);
  } else {
    fit = classes >= 2 && width > 0 && m->n_features > 0 && FISHERLDA_IS_(CENTRE, 1, width) &&
          FISHERLDA_IS_(BIAS, 1, classes);
    if (m->kind == FISHERLDA_QUADRATIC) {
      fit = fit && factors > 0 && factors % classes == 0 && FISHERLDA_IS_(MEANS, classes, width) &&
            FISHERLDA_IS_(FACTORS, factors, width);
      (void)FISHERLDA_IS_(PRECISIONS, classes, width);
    } else {
      fit = fit && m->n_axes > 0 && FISHERLDA_IS_(WEIGHTS, classes, width) &&
            FISHERLDA_IS_(AXES, m->n_axes, width) && FISHERLDA_IS_(ORIGIN, 1, m->n_axes);
      (void)FISHERLDA_IS_(COMMON, 1, width);
    }
    if (m->kind == FISHERLDA_MAPPED) {
      fit = fit && FISHERLDA_IS_(PARAMETERS, 1, 4) && s[FISHERLDA_TABLE].rows > 0;
      left &= ~(1u << FISHERLDA_TABLE);
    }
  }
#undef FISHERLDA_IS_
  return fit && left == 0;
}

/* Every number is finite, except that all but one bias may be minus infinity: a prior of zero. */
static inline int fisherlda_values_fit_(const fisherlda_model* m) {
  for (int s = FISHERLDA_CENTRE; s < FISHERLDA_SECTIONS; ++s) {
    const size_t cells = m->sections[s].rows * m->sections[s].cols;
    size_t impossible = 0;
    for (size_t i = 0; i < cells; ++i) {
      const double value = fisherlda_at_(&m->sections[s], i);
      if (isfinite(value)) continue;
      if (s != FISHERLDA_BIAS || !(value < 0) || ++impossible == cells) return 0;
    }
  }
  return 1;
}

/* Validates a file of any kind and finds its sections. Python's loader calls this too. */
static inline int fisherlda_parse(fisherlda_model* m, const void* buffer, size_t size) {
  const unsigned char* bytes = (const unsigned char*)buffer;
  const int status = fisherlda_check_header(buffer, size);
  memset(m, 0, sizeof *m);
  if (status != FISHERLDA_OK) return status;
  if (fisherlda_checksum_(bytes, size - 4) != fisherlda_u32_(bytes + size - 4)) {
    return FISHERLDA_DAMAGED;
  }
  fisherlda_model found;
  found.kind = fisherlda_u32_(bytes + 12);
  found.n_features = fisherlda_u32_(bytes + 24);
  found.n_classes = fisherlda_u32_(bytes + 28);
  size_t offset = FISHERLDA_HEADER_SIZE;
  for (int s = 0; s < FISHERLDA_SECTIONS; ++s) {
    fisherlda_array* a = &found.sections[s];
    a->data = bytes + offset;
    a->rows = fisherlda_u32_(bytes + 32 + 8 * s);
    a->cols = fisherlda_u32_(bytes + 36 + 8 * s);
    if ((a->rows == 0) != (a->cols == 0)) return FISHERLDA_DAMAGED;
    offset += s < FISHERLDA_CENTRE ? (a->rows * a->cols + 7) / 8 * 8 : a->rows * a->cols * 8;
  }
  found.n_axes = found.sections[FISHERLDA_AXES].rows;
  if (found.kind < FISHERLDA_LINEAR || found.kind > FISHERLDA_STATISTICS ||
      found.n_classes > INT32_MAX || !fisherlda_shapes_fit_(&found) ||
      !fisherlda_values_fit_(&found)) {
    return FISHERLDA_DAMAGED;
  }
  *m = found;
  return FISHERLDA_OK;
}

/* Validates a saved LDA or QDA model. Returns FISHERLDA_OK or a negative status. */
static inline int fisherlda_open(fisherlda_model* m, const void* buffer, size_t size) {
  const int status = fisherlda_parse(m, buffer, size);
  if (status != FISHERLDA_OK) return status;
  return m->kind <= FISHERLDA_QUADRATIC ? FISHERLDA_OK : FISHERLDA_UNSUPPORTED;
}

/* ---- Prediction. `x` holds n_features numbers. ---- */

/* A row of `a` times x less a row of `origin`. Four sums hide the latency of addition. */
static inline double fisherlda_dot_(const fisherlda_array* a, size_t row, const double* x,
                                    const fisherlda_array* origin, size_t origin_row) {
  const size_t d = a->cols;
  double sums[4] = {0, 0, 0, 0};
  size_t j = 0;
#define FISHERLDA_TERM_(j) \
  (fisherlda_at_(a, row * d + (j)) * (x[j] - fisherlda_at_(origin, origin_row * d + (j))))
  for (; d - j >= 4; j += 4) {
    for (size_t i = 0; i < 4; ++i) sums[i] += FISHERLDA_TERM_(j + i);
  }
  for (; j < d; ++j) sums[0] += FISHERLDA_TERM_(j);
#undef FISHERLDA_TERM_
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The score of class k without its bias. */
static inline double fisherlda_score_(const fisherlda_model* m, const double* x, size_t k) {
  const fisherlda_array* s = m->sections;
  if (m->kind == FISHERLDA_LINEAR) {
    return fisherlda_dot_(&s[FISHERLDA_WEIGHTS], k, x, &s[FISHERLDA_CENTRE], 0);
  }
  const size_t rows = s[FISHERLDA_FACTORS].rows / m->n_classes, d = m->n_features;
  double q = 0;
  for (size_t r = k * rows; r < (k + 1) * rows; ++r) {
    const double z = fisherlda_dot_(&s[FISHERLDA_FACTORS], r, x, &s[FISHERLDA_MEANS], k);
    q += z * z;
  }
  if (s[FISHERLDA_PRECISIONS].rows) {
    q = -q;
    for (size_t j = 0; j < d; ++j) {
      const double u = x[j] - fisherlda_at_(&s[FISHERLDA_MEANS], k * d + j);
      q += fisherlda_at_(&s[FISHERLDA_PRECISIONS], k * d + j) * u * u;
    }
  }
  return -0.5 * q;
}

/* Writes n_classes probabilities, unless `probabilities` is NULL. Returns the index into classes_
 * of the most probable class, or a negative status. */
static inline int fisherlda_predict_proba(const fisherlda_model* m, const double* x,
                                          double* probabilities) {
  if (m->kind != FISHERLDA_LINEAR && m->kind != FISHERLDA_QUADRATIC) return FISHERLDA_UNSUPPORTED;
  int best = 0;
  double top = -HUGE_VAL, total = 0;
  for (size_t k = 0; k < m->n_classes; ++k) {
    double score = fisherlda_score_(m, x, k);
    if (!isfinite(score)) return FISHERLDA_NOT_FINITE;
    score += fisherlda_at_(&m->sections[FISHERLDA_BIAS], k);
    if (probabilities) probabilities[k] = score;
    if (score > top) {
      top = score;
      best = (int)k;
    }
  }
  if (!isfinite(top)) return FISHERLDA_NOT_FINITE;
  if (!probabilities) return best;
  for (size_t k = 0; k < m->n_classes; ++k) total += probabilities[k] = exp(probabilities[k] - top);
  for (size_t k = 0; k < m->n_classes; ++k) probabilities[k] /= total;
  return best;
}

/* Returns the index into classes_ of the most probable class, or a negative status. */
static inline int fisherlda_predict(const fisherlda_model* m, const double* x) {
  return fisherlda_predict_proba(m, x, NULL);
}

/* Writes the n_axes coordinates of an LDA model's projection. Returns a status. */
static inline int fisherlda_transform(const fisherlda_model* m, const double* x, double* out) {
  const fisherlda_array* s = m->sections;
  if (m->kind != FISHERLDA_LINEAR) return FISHERLDA_UNSUPPORTED;
  for (size_t a = 0; a < m->n_axes; ++a) {
    out[a] = fisherlda_dot_(&s[FISHERLDA_AXES], a, x, &s[FISHERLDA_CENTRE], 0) +
             fisherlda_at_(&s[FISHERLDA_ORIGIN], a);
    if (!isfinite(out[a])) return FISHERLDA_NOT_FINITE;
  }
  return FISHERLDA_OK;
}

#endif /* FISHERLDA_H */
