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
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef FISHERLDA_H
#define FISHERLDA_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FISHERLDA_FORMAT_VERSION 2
#define FISHERLDA_HEADER_SIZE 152 /* enough of any version's start to judge the file by */
#define FISHERLDA_TAG_SIZE 12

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

/* The sections that this release knows, with their tags. The first two hold bytes and the others
 * float64. Version 1 has no tags, and holds those up to OWNERS in this order. */
#define FISHERLDA_EACH_SECTION(X)                                                                 \
  X(METADATA, metadata)                                                                           \
  X(LABELS, labels)                                                                               \
  X(CENTRE, centre)                                                                               \
  X(BIAS, bias) X(WEIGHTS, weights) X(COMMON, common) X(AXES, axes) X(ORIGIN, origin)             \
      X(MEANS, means) X(FACTORS, factors) X(PRECISIONS, precisions) X(PARAMETERS, parameters)     \
          X(TABLE, table) X(COUNTS, counts) X(OWNERS, owners) X(STANDARD, standard)               \
              X(FLOORS, floors) X(SCALES, scales) X(COSTS, costs) X(SCATTERS, scatters)           \
                  X(HEIGHTS, heights) X(PER_CLASS, per_class) X(ROWS, rows) X(RELATIVE, relative) \
                      X(KISH, kish) X(COARSE, coarse)

#define FISHERLDA_CONSTANT_(NAME, tag) FISHERLDA_##NAME,
enum fisherlda_section { FISHERLDA_EACH_SECTION(FISHERLDA_CONSTANT_) FISHERLDA_SECTIONS };
#undef FISHERLDA_CONSTANT_

enum fisherlda_section_flag { FISHERLDA_OPTIONAL = 1, FISHERLDA_BYTES = 2 };

typedef struct {
  const unsigned char* data;
  size_t rows, cols;
} fisherlda_array;

typedef struct {
  uint32_t version, kind;
  size_t n_features, n_classes;
  size_t n_axes; /* the width of the projection; 0 for QDA */
  fisherlda_array sections[FISHERLDA_SECTIONS];
  char unknown[FISHERLDA_TAG_SIZE + 1]; /* after FISHERLDA_NEWER, any section that is to blame */
} fisherlda_model;

static inline const char* fisherlda_message(int status) {
  switch (status) {
    case FISHERLDA_FOREIGN:
      return "foreign file: it is not a fisherlda file";
    case FISHERLDA_NEWER:
      return "newer format than this release reads: upgrade fisherlda";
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

/* By its bits, and through memory, because -ffast-math takes every number to be finite. */
static inline int fisherlda_is_finite_(double value) {
  volatile double held = value;
  const volatile unsigned char* const bytes = (const volatile unsigned char*)&held;
  const uint16_t one = 1;
  const int little = *(const unsigned char*)&one;
  return (bytes[little ? 7 : 0] & 0x7F) != 0x7F || bytes[little ? 6 : 1] < 0xF0;
}

static inline int fisherlda_is_minus_infinity_(const fisherlda_array* a, size_t index) {
  return fisherlda_u64_(a->data + 8 * index) == 0xFFF0000000000000u;
}

static inline const char* fisherlda_tag(int section) {
#define FISHERLDA_TAG_(NAME, tag) #tag,
  static const char* const tags[] = {FISHERLDA_EACH_SECTION(FISHERLDA_TAG_)};
#undef FISHERLDA_TAG_
  return tags[section];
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

/* The padded size of a section whose rows and columns are at `shape`; beyond any file if absurd. */
static inline uint64_t fisherlda_section_size_(const unsigned char* shape, int holds_bytes) {
  const uint64_t cells = (uint64_t)fisherlda_u32_(shape) * fisherlda_u32_(shape + 4);
  if (cells >> 52) return (uint64_t)1 << 56;
  return holds_bytes ? (cells + 7) / 8 * 8 : cells * 8;
}

/* Judges a file of `size` bytes by its first FISHERLDA_HEADER_SIZE, or by all if it is shorter. */
static inline int fisherlda_check_header(const void* start, uint64_t size) {
  const unsigned char* bytes = (const unsigned char*)start;
  if (size == 0) return FISHERLDA_TRUNCATED;
  if (memcmp(bytes, "\211FLDA\r\n\032", size < 8 ? (size_t)size : 8)) return FISHERLDA_FOREIGN;
  if (size < 12) return FISHERLDA_TRUNCATED;
  const uint32_t version = fisherlda_u32_(bytes + 8);
  if (version > FISHERLDA_FORMAT_VERSION) return FISHERLDA_NEWER;
  if (size < (version == 1 ? 156u : 44u)) return FISHERLDA_TRUNCATED;
  const uint64_t stated = fisherlda_u64_(bytes + 16);
  if (version == 1) {
    uint64_t needed = 156;
    for (int s = 0; s <= FISHERLDA_OWNERS; ++s)
      needed += fisherlda_section_size_(bytes + 32 + 8 * s, s < FISHERLDA_CENTRE);
    if (stated != needed) return FISHERLDA_DAMAGED;
  } else if (version == 0 || fisherlda_checksum_(bytes, 36) != fisherlda_u32_(bytes + 36)) {
    return FISHERLDA_DAMAGED;
  }
  return size > stated ? FISHERLDA_DAMAGED : size < stated ? FISHERLDA_TRUNCATED : FISHERLDA_OK;
}

/* Notes a section that starts at `data`. Returns whether it is new, and whole or wholly absent. */
static inline int fisherlda_note_(fisherlda_array* a, const unsigned char* shape,
                                  const unsigned char* data) {
  if (a->data) return 0;
  a->data = data;
  a->rows = fisherlda_u32_(shape);
  a->cols = fisherlda_u32_(shape + 4);
  return (a->rows == 0) == (a->cols == 0);
}

static inline int fisherlda_find_listed_(fisherlda_model* m, const unsigned char* bytes) {
  size_t offset = 152;
  for (int s = 0; s <= FISHERLDA_OWNERS; ++s) {
    if (!fisherlda_note_(&m->sections[s], bytes + 32 + 8 * s, bytes + offset))
      return FISHERLDA_DAMAGED;
    offset += (size_t)fisherlda_section_size_(bytes + 32 + 8 * s, s < FISHERLDA_CENTRE);
  }
  return FISHERLDA_OK;
}

static inline int fisherlda_find_tagged_(fisherlda_model* m, const unsigned char* bytes,
                                         size_t end) {
  size_t offset = 40;
  for (uint32_t left = fisherlda_u32_(bytes + 32); left > 0; --left) {
    if (end - offset < 24) return FISHERLDA_DAMAGED;
    const unsigned char* const head = bytes + offset;
    const uint32_t flags = fisherlda_u32_(head + FISHERLDA_TAG_SIZE);
    const int holds_bytes = (flags & FISHERLDA_BYTES) != 0;
    const uint64_t size = fisherlda_section_size_(head + 16, holds_bytes);
    offset += 24;
    if (size > end - offset) return FISHERLDA_DAMAGED;
    int s = 0;
    while (s < FISHERLDA_SECTIONS &&
           strncmp(fisherlda_tag(s), (const char*)head, FISHERLDA_TAG_SIZE))
      ++s;
    if (s < FISHERLDA_SECTIONS) {
      if (holds_bytes != (s < FISHERLDA_CENTRE) ||
          !fisherlda_note_(&m->sections[s], head + 16, bytes + offset))
        return FISHERLDA_DAMAGED;
    } else if (!(flags & FISHERLDA_OPTIONAL)) {
      for (int i = 0; i < FISHERLDA_TAG_SIZE && head[i]; ++i)
        m->unknown[i] = head[i] >= ' ' && head[i] <= '~' ? (char)head[i] : '?';
      return FISHERLDA_NEWER;
    }
    offset += (size_t)size;
  }
  return offset == end ? FISHERLDA_OK : FISHERLDA_DAMAGED;
}

/* Whether a section has this shape. It is then struck off `unchecked`. */
static inline int fisherlda_is_(const fisherlda_model* m, uint32_t* unchecked, int section,
                                size_t rows, size_t cols) {
  const fisherlda_array* a = &m->sections[section];
  if (rows == 0 || cols == 0 ? a->rows != 0 : a->rows != rows || a->cols != cols) return 0;
  *unchecked &= ~((uint32_t)1 << section);
  return 1;
}

#define FISHERLDA_IS_(name, rows, cols) fisherlda_is_(m, left, FISHERLDA_##name, rows, cols)
#define FISHERLDA_ROWS_(name) m->sections[FISHERLDA_##name].rows

static inline int fisherlda_statistics_fit_(const fisherlda_model* m, uint32_t* left) {
  const size_t classes = m->n_classes, d = m->n_features;
  if (m->version == 1) {
    (void)FISHERLDA_IS_(OWNERS, 1, FISHERLDA_ROWS_(FACTORS));
    if (!FISHERLDA_IS_(PARAMETERS, 1, 3) || !FISHERLDA_IS_(FACTORS, FISHERLDA_ROWS_(FACTORS), d))
      return 0;
  } else {
    (void)(FISHERLDA_IS_(HEIGHTS, 1, 1) || FISHERLDA_IS_(HEIGHTS, 1, classes));
    (void)FISHERLDA_IS_(SCATTERS, FISHERLDA_ROWS_(SCATTERS), d);
    (void)FISHERLDA_IS_(ROWS, 1, 1);
    (void)FISHERLDA_IS_(RELATIVE, 1, 1);
    (void)FISHERLDA_IS_(KISH, 1, classes);
    (void)FISHERLDA_IS_(COARSE, 1, d);
    if (!FISHERLDA_IS_(PER_CLASS, 1, 1)) return 0;
  }
  return FISHERLDA_IS_(COUNTS, 1, classes) && FISHERLDA_IS_(MEANS, classes, d);
}

static inline int fisherlda_model_fits_(const fisherlda_model* m, uint32_t* left) {
  const size_t classes = m->n_classes, d = m->n_features, factors = FISHERLDA_ROWS_(FACTORS);
  const size_t width = m->kind == FISHERLDA_MAPPED ? m->sections[FISHERLDA_CENTRE].cols : d;
  if (classes < 2 || width == 0 || d == 0 || !FISHERLDA_IS_(CENTRE, 1, width) ||
      !FISHERLDA_IS_(BIAS, 1, classes))
    return 0;
  (void)FISHERLDA_IS_(COSTS, classes, classes);
  if (m->kind == FISHERLDA_QUADRATIC) {
    (void)FISHERLDA_IS_(PRECISIONS, classes, d);
    (void)FISHERLDA_IS_(SCALES, 1, classes);
    return factors > 0 && factors % classes == 0 && FISHERLDA_IS_(MEANS, classes, d) &&
           FISHERLDA_IS_(FACTORS, factors, d);
  }
  (void)FISHERLDA_IS_(COMMON, 1, width);
  if (m->kind == FISHERLDA_MAPPED) {
    (void)FISHERLDA_IS_(STANDARD, 2, d);
    if (!FISHERLDA_IS_(PARAMETERS, 1, 4) || FISHERLDA_ROWS_(TABLE) == 0) return 0;
    *left &= ~((uint32_t)1 << FISHERLDA_TABLE);
  } else if (FISHERLDA_IS_(SCALES, 1, classes)) {
    (void)FISHERLDA_IS_(FACTORS, factors, d);
    (void)FISHERLDA_IS_(PRECISIONS, 1, d);
    (void)FISHERLDA_IS_(FLOORS, FISHERLDA_ROWS_(FLOORS), d);
    if (!FISHERLDA_IS_(MEANS, classes, d)) return 0;
  }
  return FISHERLDA_IS_(WEIGHTS, classes, width) && FISHERLDA_IS_(AXES, m->n_axes, width) &&
         FISHERLDA_IS_(ORIGIN, 1, m->n_axes);
}

#undef FISHERLDA_IS_
#undef FISHERLDA_ROWS_

static inline int fisherlda_shapes_fit_(const fisherlda_model* m) {
  uint32_t left = 0; /* a bit for each section that is present and not yet accounted for */
  for (int s = FISHERLDA_CENTRE; s < FISHERLDA_SECTIONS; ++s)
    left |= (uint32_t)(m->sections[s].rows > 0) << s;
  const int fit = m->kind == FISHERLDA_STATISTICS ? fisherlda_statistics_fit_(m, &left)
                                                  : fisherlda_model_fits_(m, &left);
  return fit && left == 0;
}

/* Every number is finite, except that all but one bias may be minus infinity: a prior of zero. */
static inline int fisherlda_values_fit_(const fisherlda_model* m) {
  for (int s = FISHERLDA_CENTRE; s < FISHERLDA_SECTIONS; ++s) {
    const fisherlda_array* const a = &m->sections[s];
    const size_t cells = a->rows * a->cols;
    size_t impossible = 0;
    for (size_t i = 0; i < cells; ++i) {
      if ((fisherlda_u32_(a->data + 8 * i + 4) & 0x7FF00000u) != 0x7FF00000u) continue;
      if (s != FISHERLDA_BIAS || !fisherlda_is_minus_infinity_(a, i) || ++impossible == cells)
        return 0;
    }
  }
  return 1;
}

/* Validates a file of any kind and finds its sections. Python's loader calls this too. */
static inline int fisherlda_parse(fisherlda_model* m, const void* buffer, size_t size) {
  const unsigned char* bytes = (const unsigned char*)buffer;
  int status = fisherlda_check_header(buffer, size);
  memset(m, 0, sizeof *m);
  if (status != FISHERLDA_OK) return status;
  if (fisherlda_checksum_(bytes, size - 4) != fisherlda_u32_(bytes + size - 4))
    return FISHERLDA_DAMAGED;
  fisherlda_model found = *m;
  found.version = fisherlda_u32_(bytes + 8);
  found.kind = fisherlda_u32_(bytes + 12);
  found.n_features = fisherlda_u32_(bytes + 24);
  found.n_classes = fisherlda_u32_(bytes + 28);
  status = found.version == 1 ? fisherlda_find_listed_(&found, bytes)
                              : fisherlda_find_tagged_(&found, bytes, size - 4);
  memcpy(m->unknown, found.unknown, sizeof m->unknown);
  if (status != FISHERLDA_OK) return status;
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
  const double impossible = -1e300; /* not an infinity, which -ffast-math cannot compare */
  int best = 0;
  double top = impossible, total = 0;
  for (size_t k = 0; k < m->n_classes; ++k) {
    double score = fisherlda_score_(m, x, k);
    if (!fisherlda_is_finite_(score)) return FISHERLDA_NOT_FINITE;
    const fisherlda_array* const bias = &m->sections[FISHERLDA_BIAS];
    score = fisherlda_is_minus_infinity_(bias, k) ? impossible : score + fisherlda_at_(bias, k);
    if (probabilities) probabilities[k] = score;
    if (score > top) {
      top = score;
      best = (int)k;
    }
  }
  if (!fisherlda_is_finite_(top) || top <= impossible) return FISHERLDA_NOT_FINITE;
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
    if (!fisherlda_is_finite_(out[a])) return FISHERLDA_NOT_FINITE;
  }
  return FISHERLDA_OK;
}

#endif /* FISHERLDA_H */
