/* fisherlda.h: predictions from a saved fisherlda model.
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

#define FISHERLDA_MAGIC "\211FLDA\r\n\032"
#define FISHERLDA_FORMAT_VERSION 2
#define FISHERLDA_HEADER_SIZE 152 /* enough of any version's start to judge the file by */
#define FISHERLDA_TAG_SIZE 12
#define FISHERLDA_MOST_LOADINGS 128 /* the axes of a model that is stored in its own rank */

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
/* clang-format off */
#define FISHERLDA_EACH_SECTION(X) \
  X(METADATA, metadata) X(LABELS, labels) X(CENTRE, centre) X(BIAS, bias) \
  X(WEIGHTS, weights) X(COMMON, common) X(AXES, axes) X(ORIGIN, origin) \
  X(MEANS, means) X(FACTORS, factors) X(PRECISIONS, precisions) X(PARAMETERS, parameters) \
  X(TABLE, table) X(COUNTS, counts) X(OWNERS, owners) X(STANDARD, standard) \
  X(FLOORS, floors) X(PULLS, pulls) X(SCALES, scales) X(COSTS, costs) \
  X(SCATTERS, scatters) X(HEIGHTS, heights) X(PER_CLASS, per_class) X(ROWS, rows) \
  X(RELATIVE, relative) X(KISH, kish) X(COARSE, coarse) X(ORDINARY, ordinary) \
  X(COST_PAIRS, cost_pairs) X(NULL_WEIGHTS, null_weights) X(NULL_AXES, null_axes) \
  X(SIZES, sizes) X(LOADINGS, loadings) X(FILLED, filled)
/* clang-format on */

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
      return "unsupported: the file holds statistics, or a model without a projection or distances";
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

static inline int fisherlda_is_little_endian_(void) {
  const uint16_t one = 1;
  return *(const unsigned char*)&one;
}

static inline double fisherlda_at_(const fisherlda_array* a, size_t index) {
  uint64_t bits;
  double value;
  if (fisherlda_is_little_endian_()) {
    memcpy(&value, a->data + 8 * index, sizeof value);
    return value;
  }
  bits = fisherlda_u64_(a->data + 8 * index);
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* By its bits, and through memory, because -ffast-math takes every number to be finite. */
static inline int fisherlda_is_finite_(double value) {
  volatile double held = value;
  const volatile unsigned char* const bytes = (const volatile unsigned char*)&held;
  const int little = fisherlda_is_little_endian_();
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

/* The CRC-32 of zlib. A program that has a faster one may define this as its name. */
#ifndef FISHERLDA_CHECKSUM
#define FISHERLDA_CHECKSUM fisherlda_checksum_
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
#endif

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
  if (memcmp(bytes, FISHERLDA_MAGIC, size < 8 ? (size_t)size : 8)) return FISHERLDA_FOREIGN;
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
  } else if (version == 0 || FISHERLDA_CHECKSUM(bytes, 36) != fisherlda_u32_(bytes + 36)) {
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
static inline int fisherlda_is_(const fisherlda_model* m, uint64_t* unchecked, int section,
                                size_t rows, size_t cols) {
  const fisherlda_array* a = &m->sections[section];
  if (rows == 0 || cols == 0 ? a->rows != 0 : a->rows != rows || a->cols != cols) return 0;
  *unchecked &= ~((uint64_t)1 << section);
  return 1;
}

#define FISHERLDA_IS_(name, rows, cols) fisherlda_is_(m, left, FISHERLDA_##name, rows, cols)
#define FISHERLDA_ROWS_(name) m->sections[FISHERLDA_##name].rows

static inline int fisherlda_statistics_fit_(const fisherlda_model* m, uint64_t* left) {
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
    (void)FISHERLDA_IS_(FILLED, 1, 1);
    (void)FISHERLDA_IS_(KISH, 1, classes);
    (void)FISHERLDA_IS_(COARSE, 1, d);
    (void)FISHERLDA_IS_(ORDINARY, 1, d);
    (void)(FISHERLDA_IS_(SIZES, 1, classes) || FISHERLDA_IS_(SIZES, 4, classes));
    if (!FISHERLDA_IS_(PER_CLASS, 1, 1)) return 0;
  }
  return FISHERLDA_IS_(COUNTS, 1, classes) && FISHERLDA_IS_(MEANS, classes, d);
}

static inline int fisherlda_model_fits_(const fisherlda_model* m, uint64_t* left) {
  const size_t classes = m->n_classes, d = m->n_features, factors = FISHERLDA_ROWS_(FACTORS);
  const size_t width = m->kind == FISHERLDA_MAPPED ? m->sections[FISHERLDA_CENTRE].cols : d;
  if (classes < 2 || width == 0 || d == 0 || !FISHERLDA_IS_(CENTRE, 1, width) ||
      !FISHERLDA_IS_(BIAS, 1, classes))
    return 0;
  (void)(FISHERLDA_IS_(COSTS, classes, classes) ||
         FISHERLDA_IS_(COST_PAIRS, FISHERLDA_ROWS_(COST_PAIRS), 3));
  if (FISHERLDA_ROWS_(SCALES)) {
    (void)FISHERLDA_IS_(NULL_WEIGHTS, 1, d);
    (void)FISHERLDA_IS_(NULL_AXES, FISHERLDA_ROWS_(NULL_AXES), d);
  }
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
    *left &= ~((uint64_t)1 << FISHERLDA_TABLE);
  } else if (FISHERLDA_IS_(SCALES, 1, classes)) {
    (void)FISHERLDA_IS_(FACTORS, factors, d);
    (void)FISHERLDA_IS_(PRECISIONS, 1, d);
    (void)FISHERLDA_IS_(FLOORS, FISHERLDA_ROWS_(FLOORS), d);
    if (!FISHERLDA_IS_(MEANS, classes, d) || !FISHERLDA_IS_(PULLS, classes, d + 1)) return 0;
  }
  const int on_axes = m->kind == FISHERLDA_LINEAR && FISHERLDA_ROWS_(LOADINGS) > 0;
  if (on_axes ? m->n_axes > FISHERLDA_MOST_LOADINGS || !FISHERLDA_IS_(LOADINGS, classes, m->n_axes)
              : !FISHERLDA_IS_(WEIGHTS, classes, width))
    return 0;
  return FISHERLDA_IS_(AXES, m->n_axes, width) && FISHERLDA_IS_(ORIGIN, 1, m->n_axes);
}

#undef FISHERLDA_IS_
#undef FISHERLDA_ROWS_

static inline int fisherlda_shapes_fit_(const fisherlda_model* m) {
  uint64_t left = 0; /* a bit for each section that is present and not yet accounted for */
  for (int s = FISHERLDA_CENTRE; s < FISHERLDA_SECTIONS; ++s)
    left |= (uint64_t)(m->sections[s].rows > 0) << s;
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

/* Each pair of the costs is two classes, and they are in the order of the predicted one. */
static inline int fisherlda_pairs_fit_(const fisherlda_model* m) {
  const fisherlda_array* const pairs = &m->sections[FISHERLDA_COST_PAIRS];
  for (size_t p = 0; p < pairs->rows; ++p) {
    for (size_t side = 0; side < 2; ++side) {
      const double k = fisherlda_at_(pairs, 3 * p + side);
      if (!(k >= 0 && k < (double)m->n_classes) || k > (double)(size_t)k) return 0;
    }
    if (p > 0 && fisherlda_at_(pairs, 3 * p + 1) < fisherlda_at_(pairs, 3 * p - 2)) return 0;
  }
  return 1;
}

/* Validates a file of any kind and finds its sections. The library's loader calls this too. */
static inline int fisherlda_parse(fisherlda_model* m, const void* buffer, size_t size) {
  const unsigned char* bytes = (const unsigned char*)buffer;
  int status = fisherlda_check_header(buffer, size);
  memset(m, 0, sizeof *m);
  if (status != FISHERLDA_OK) return status;
  if (FISHERLDA_CHECKSUM(bytes, size - 4) != fisherlda_u32_(bytes + size - 4))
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
      !fisherlda_values_fit_(&found) || !fisherlda_pairs_fit_(&found)) {
    return FISHERLDA_DAMAGED;
  }
  *m = found;
  return FISHERLDA_OK;
}

/* ---- Rows. ---- */

/* One of the first two is NULL. */
typedef struct {
  const double* doubles;
  const float* floats;
  const double* coordinates; /* along the axes, where the scores are taken of those */
} fisherlda_row_;

static inline double fisherlda_cell_(fisherlda_row_ x, size_t j) {
  return x.doubles ? x.doubles[j] : (double)x.floats[j];
}

/* ---- Feature maps. ---- */

enum { FISHERLDA_RBF_ = 1, FISHERLDA_POLYNOMIAL_, FISHERLDA_SPLINES_, FISHERLDA_MONOMIALS_ };

/* Classes or axes are worked out this many at a time, on the stack. */
#define FISHERLDA_BLOCK_ 32

/* Sums of weights times features, for rows `first` to `first + count` of the weights. */
typedef struct {
  const fisherlda_array *weights, *centre;
  size_t first, count;
  double* sums;
} fisherlda_sums_;

static inline void fisherlda_add_feature_(const fisherlda_sums_* s, size_t feature, double value) {
  const double u = value - fisherlda_at_(s->centre, feature);
  for (size_t k = 0; k < s->count; ++k)
    s->sums[k] += u * fisherlda_at_(s->weights, (s->first + k) * s->weights->cols + feature);
}

static inline void fisherlda_add_kernels_(const fisherlda_model* m, fisherlda_row_ x,
                                          const fisherlda_sums_* s) {
  const fisherlda_array *p = &m->sections[FISHERLDA_PARAMETERS],
                        *points = &m->sections[FISHERLDA_TABLE],
                        *standard = &m->sections[FISHERLDA_STANDARD];
  const size_t d = m->n_features;
  const int rbf = (int)fisherlda_at_(p, 0) == FISHERLDA_RBF_, degree = (int)fisherlda_at_(p, 2);
  for (size_t l = 0; l < points->rows; ++l) {
    double sum = 0, value = 1;
    for (size_t j = 0; j < d; ++j) {
      const double z = fisherlda_at_(points, l * d + j),
                   centre = standard->rows ? fisherlda_at_(standard, j) : 0;
      const double scale = standard->rows ? fisherlda_at_(standard, d + j) : 1,
                   cell = fisherlda_cell_(x, j), gap = (cell - z) * scale;
      sum += rbf ? gap * gap : ((cell - centre) * scale) * ((z - centre) * scale);
    }
    sum *= fisherlda_at_(p, 1);
    for (int i = 0; i < degree && !rbf; ++i) value *= sum + fisherlda_at_(p, 3);
    fisherlda_add_feature_(s, l, rbf ? exp(-sum) : value);
  }
}

/* How many intervals column j's knots have. */
static inline size_t fisherlda_intervals_(const fisherlda_array* knots, size_t j) {
  size_t count = 0;
  while (count + 1 < knots->cols && fisherlda_at_(knots, j * knots->cols + count + 1) >
                                        fisherlda_at_(knots, j * knots->cols + count))
    ++count;
  return count;
}

static inline size_t fisherlda_spline_features_(size_t intervals, size_t degree) {
  return intervals > 1 ? intervals + degree - 1 : intervals;
}

/* The Cox-de Boor recurrence, with the end knots repeated. Beyond them a spline goes straight on.
 */
static inline void fisherlda_add_splines_(const fisherlda_model* m, fisherlda_row_ x, size_t degree,
                                          const fisherlda_sums_* s) {
  const fisherlda_array* knots = &m->sections[FISHERLDA_TABLE];
  size_t first = 0;
  for (size_t j = 0; j < m->n_features; ++j) {
    const size_t last = fisherlda_intervals_(knots, j),
                 size = fisherlda_spline_features_(last, degree);
#define FISHERLDA_KNOT_(i) fisherlda_at_(knots, j * knots->cols + ((i) < last ? (i) : last))
    const double low = fisherlda_at_(knots, j * knots->cols), high = FISHERLDA_KNOT_(last);
    const double cell = fisherlda_cell_(x, j), within = cell < low    ? low
                                                        : cell > high ? high
                                                                      : cell;
    double b[6] = {1, 0, 0, 0, 0, 0};
    size_t i = 0;
    if (last == 0) continue;
    while (i + 1 < last && within >= FISHERLDA_KNOT_(i + 1)) ++i;
    for (size_t q = 1; q <= degree; ++q) {
      double carried = 0;
      for (size_t r = 0; r < q; ++r) {
        const double from = i + r + 1 > q ? FISHERLDA_KNOT_(i + r + 1 - q) : low,
                     to = FISHERLDA_KNOT_(i + r + 1), share = b[r] / (to - from);
        b[r] = carried + (to - within) * share;
        carried = (within - from) * share;
      }
      b[q] = carried;
    }
    if (cell < low) b[1] += (double)degree * (cell - low) / (FISHERLDA_KNOT_(1) - low);
    if (cell > high)
      b[degree - 1] -= (double)degree * (cell - high) / (high - FISHERLDA_KNOT_(last - 1));
#undef FISHERLDA_KNOT_
    fisherlda_add_feature_(s, first, (cell - low) / (high - low));
    for (size_t f = 1; f < size; ++f)
      fisherlda_add_feature_(s, first + f, f >= i && f <= i + degree ? b[f - i] : 0);
    first += size;
  }
}

/* The first column from j on that has a scale. */
static inline size_t fisherlda_scaled_column_(const fisherlda_array* table, size_t j) {
  while (j < table->cols && (fisherlda_u64_(table->data + 8 * (table->cols + j)) << 1) == 0) ++j;
  return j;
}

/* The columns of each monomial count up like the digits of a number that never descend. */
static inline void fisherlda_add_monomials_(const fisherlda_model* m, fisherlda_row_ x,
                                            size_t degree, const fisherlda_sums_* s) {
  const fisherlda_array* table = &m->sections[FISHERLDA_TABLE];
  const size_t d = m->n_features;
  size_t columns[64], feature = 0;
  for (size_t order = 1; order <= degree; ++order) {
    size_t place = 0, column = fisherlda_scaled_column_(table, 0);
    while (column < d) {
      double value = 1;
      for (; place < order; ++place) columns[place] = column;
      for (size_t i = 0; i < order; ++i)
        value *= (fisherlda_cell_(x, columns[i]) - fisherlda_at_(table, columns[i])) *
                 fisherlda_at_(table, d + columns[i]);
      fisherlda_add_feature_(s, feature++, value);
      for (column = d; column == d && place > 0;)
        column = fisherlda_scaled_column_(table, columns[--place] + 1);
    }
  }
}

/* Whether the map is known, and has as many features as the weights. */
static inline int fisherlda_map_fits_(const fisherlda_model* m) {
  const fisherlda_array *p = &m->sections[FISHERLDA_PARAMETERS],
                        *table = &m->sections[FISHERLDA_TABLE];
  const size_t d = m->n_features, width = m->sections[FISHERLDA_CENTRE].cols;
  const double map = fisherlda_at_(p, 0), degree = fisherlda_at_(p, 2);
  uint64_t features = 0, varying = 0;
  if (!(map >= 1 && map < 5 && degree >= 1 && degree <= 64)) return 0;
  if ((int)map < FISHERLDA_SPLINES_) return table->rows == width && table->cols == d;
  if ((int)map < FISHERLDA_MONOMIALS_) {
    if (degree > 5 || table->rows != d) return 0;
    for (size_t j = 0; j < d; ++j)
      features += fisherlda_spline_features_(fisherlda_intervals_(table, j), (size_t)degree);
  } else {
    if (table->rows != 2 || table->cols != d) return 0;
    for (size_t j = 0; (j = fisherlda_scaled_column_(table, j)) < d; ++j) ++varying;
    for (uint64_t order = 1; order <= (uint64_t)degree && features <= width; ++order)
      features = (features + 1) * (varying + order) / order - 1;
  }
  return (features ? features : 1) == width;
}

/* Validates a saved model. Returns FISHERLDA_OK or a negative status. */
static inline int fisherlda_open(fisherlda_model* m, const void* buffer, size_t size) {
  int status = fisherlda_parse(m, buffer, size);
  if (status == FISHERLDA_OK && m->kind == FISHERLDA_STATISTICS) status = FISHERLDA_UNSUPPORTED;
  if (status == FISHERLDA_OK && m->kind == FISHERLDA_MAPPED && !fisherlda_map_fits_(m))
    status = FISHERLDA_DAMAGED;
  if (status != FISHERLDA_OK) m->kind = 0;
  return status;
}

/* ---- Scores. ---- */

/* Four rows of `a`, or fewer, times x less a row of `origin`. Sixteen sums hide the latency of
 * addition, and pair up in vector registers. */
static inline void fisherlda_dots_(const fisherlda_array* a, size_t row, size_t count,
                                   fisherlda_row_ x, size_t d, const fisherlda_array* origin,
                                   size_t origin_row, double* out) {
  const size_t r0 = row * a->cols, r1 = r0 + (count > 1) * a->cols, r2 = r1 + (count > 2) * a->cols,
               r3 = r2 + (count > 3) * a->cols, o = origin_row * d;
  double s0[4] = {0}, s1[4] = {0}, s2[4] = {0}, s3[4] = {0};
  size_t j = 0;
#define FISHERLDA_TERMS_(cells, i, lane)                                                        \
  {                                                                                             \
    const double u = (double)cells[j + i] - fisherlda_at_(origin, o + j + i);                   \
    s0[lane] += u * fisherlda_at_(a, r0 + j + i), s1[lane] += u * fisherlda_at_(a, r1 + j + i); \
    s2[lane] += u * fisherlda_at_(a, r2 + j + i), s3[lane] += u * fisherlda_at_(a, r3 + j + i); \
  }
#define FISHERLDA_ALL_TERMS_(cells)                                \
  {                                                                \
    for (; j + 4 <= d; j += 4) {                                   \
      for (size_t i = 0; i < 2; ++i) FISHERLDA_TERMS_(cells, i, i) \
      for (size_t i = 2; i < 4; ++i) FISHERLDA_TERMS_(cells, i, i) \
    }                                                              \
    for (; j < d; ++j) FISHERLDA_TERMS_(cells, 0, 0)               \
  }
  if (x.doubles)
    FISHERLDA_ALL_TERMS_(x.doubles)
  else
    FISHERLDA_ALL_TERMS_(x.floats)
#undef FISHERLDA_ALL_TERMS_
#undef FISHERLDA_TERMS_
#define FISHERLDA_SUM_(s) ((s[0] + s[2]) + (s[1] + s[3]))
  out[0] = FISHERLDA_SUM_(s0);
  out[1] = FISHERLDA_SUM_(s1);
  out[2] = FISHERLDA_SUM_(s2);
  out[3] = FISHERLDA_SUM_(s3);
#undef FISHERLDA_SUM_
}

static inline size_t fisherlda_least_(size_t a, size_t b) { return a < b ? a : b; }

/* Some rows of a section times the centred features. `out` has room for whole groups of four. */
static inline void fisherlda_products_(const fisherlda_model* m, fisherlda_row_ x, int section,
                                       size_t first, size_t count, double* out) {
  const fisherlda_array *weights = &m->sections[section], *centre = &m->sections[FISHERLDA_CENTRE];
  if (m->kind != FISHERLDA_MAPPED) {
    for (size_t k = 0; k < count; k += 4)
      fisherlda_dots_(weights, first + k, count - k, x, m->n_features, centre, 0, out + k);
    return;
  }
  const fisherlda_sums_ s = {weights, centre, first, count, out};
  const int map = (int)fisherlda_at_(&m->sections[FISHERLDA_PARAMETERS], 0);
  const size_t degree = (size_t)fisherlda_at_(&m->sections[FISHERLDA_PARAMETERS], 2);
  memset(out, 0, count * sizeof *out);
  if (map == FISHERLDA_SPLINES_) {
    fisherlda_add_splines_(m, x, degree, &s);
  } else if (map == FISHERLDA_MONOMIALS_) {
    fisherlda_add_monomials_(m, x, degree, &s);
  } else {
    fisherlda_add_kernels_(m, x, &s);
  }
}

/* The sum of the squares of some rows of a section times x less row k of the section `origin`. */
static inline double fisherlda_squares_(const fisherlda_model* m, fisherlda_row_ x, int origin,
                                        size_t k, int section, size_t first, size_t count) {
  double sum = 0, z[4];
  for (size_t r = 0; r < count; r += 4) {
    fisherlda_dots_(&m->sections[section], first + r, count - r, x, m->n_features,
                    &m->sections[origin], k, z);
    for (size_t i = 0; i < fisherlda_least_(4, count - r); ++i) sum += z[i] * z[i];
  }
  return sum;
}

/* The quadratic form of x less the mean of class k. */
static inline double fisherlda_form_(const fisherlda_model* m, fisherlda_row_ x, size_t k) {
  const fisherlda_array* s = m->sections;
  const int own = m->kind == FISHERLDA_QUADRATIC;
  const size_t rows = s[FISHERLDA_FACTORS].rows / (own ? m->n_classes : 1), d = m->n_features,
               group = own ? k : 0;
  double q = fisherlda_squares_(m, x, FISHERLDA_MEANS, k, FISHERLDA_FACTORS, group * rows, rows);
  if (s[FISHERLDA_PRECISIONS].rows) {
    q = -q;
    for (size_t j = 0; j < d; ++j) {
      const double u = fisherlda_cell_(x, j) - fisherlda_at_(&s[FISHERLDA_MEANS], k * d + j);
      q += fisherlda_at_(&s[FISHERLDA_PRECISIONS], group * d + j) * u * u;
    }
  }
  return q + fisherlda_squares_(m, x, FISHERLDA_MEANS, k, FISHERLDA_FLOORS, 0,
                                s[FISHERLDA_FLOORS].rows);
}

/* What every distance gains where x departs from what never varied in training. */
static inline double fisherlda_departure_(const fisherlda_model* m, fisherlda_row_ x) {
  const fisherlda_array* s = m->sections;
  double q = fisherlda_squares_(m, x, FISHERLDA_CENTRE, 0, FISHERLDA_NULL_AXES, 0,
                                s[FISHERLDA_NULL_AXES].rows);
  for (size_t j = 0; j < s[FISHERLDA_NULL_WEIGHTS].cols; ++j) {
    const double u = fisherlda_cell_(x, j) - fisherlda_at_(&s[FISHERLDA_CENTRE], j);
    q += fisherlda_at_(&s[FISHERLDA_NULL_WEIGHTS], j) * u * u;
  }
  return q;
}

/* Not an infinity, which -ffast-math cannot compare. */
#define FISHERLDA_IMPOSSIBLE_ (-1e300)

/* The scores of up to `most` classes from `first`; `scores` has room for a block. Returns their
 * number, or 0 if one is not finite. */
static inline size_t fisherlda_scores_(const fisherlda_model* m, fisherlda_row_ x, size_t first,
                                       size_t most, double* scores) {
  const fisherlda_array* const bias = &m->sections[FISHERLDA_BIAS];
  const size_t count = fisherlda_least_(most, m->n_classes - first);
  double total = 0;
  if (m->kind == FISHERLDA_QUADRATIC) {
    for (size_t k = 0; k < count; ++k) scores[k] = -0.5 * fisherlda_form_(m, x, first + k);
  } else if (x.coordinates) {
    const fisherlda_array* const loadings = &m->sections[FISHERLDA_LOADINGS];
    for (size_t k = 0; k < count; ++k) {
      scores[k] = 0;
      for (size_t a = 0; a < m->n_axes; ++a)
        scores[k] += x.coordinates[a] * fisherlda_at_(loadings, (first + k) * m->n_axes + a);
    }
  } else {
    fisherlda_products_(m, x, FISHERLDA_WEIGHTS, first, count, scores);
  }
  for (size_t k = 0; k < count; ++k) {
    total += scores[k];
    scores[k] = fisherlda_is_minus_infinity_(bias, first + k)
                    ? FISHERLDA_IMPOSSIBLE_
                    : scores[k] + fisherlda_at_(bias, first + k);
  }
  return fisherlda_is_finite_(total) ? count : 0;
}

/* A feature map can hide a value that is not finite, so there the row itself is looked at. */
static inline int fisherlda_check_(const fisherlda_model* m, fisherlda_row_ x) {
  if (m->kind < FISHERLDA_LINEAR || m->kind > FISHERLDA_MAPPED) return FISHERLDA_UNSUPPORTED;
  for (size_t j = 0; m->kind == FISHERLDA_MAPPED && j < m->n_features; ++j) {
    if (!fisherlda_is_finite_(fisherlda_cell_(x, j))) return FISHERLDA_NOT_FINITE;
  }
  return FISHERLDA_OK;
}

/* The class of least expected cost. Without `probabilities` they are worked out again as needed. */
static inline int fisherlda_cheapest_(const fisherlda_model* m, fisherlda_row_ x, double top,
                                      const double* probabilities) {
  const size_t classes = m->n_classes;
  double scores[FISHERLDA_BLOCK_], expected[FISHERLDA_BLOCK_], least = 0;
  size_t best = 0;
  for (size_t j = 0; j < classes; j += FISHERLDA_BLOCK_) {
    const size_t count = fisherlda_least_(FISHERLDA_BLOCK_, classes - j);
    memset(expected, 0, sizeof expected);
    for (size_t k = 0; k < classes; ++k) {
      if (!probabilities && k % FISHERLDA_BLOCK_ == 0)
        fisherlda_scores_(m, x, k, FISHERLDA_BLOCK_, scores);
      const double odds =
          probabilities ? probabilities[k] : exp(scores[k % FISHERLDA_BLOCK_] - top);
      for (size_t i = 0; i < count; ++i)
        expected[i] += odds * fisherlda_at_(&m->sections[FISHERLDA_COSTS], k * classes + j + i);
    }
    for (size_t i = 0; i < count; ++i) {
      if (j + i == 0 || expected[i] < least) {
        least = expected[i];
        best = j + i;
      }
    }
  }
  return (int)best;
}

/* The same where only some pairs have costs of their own. An answer's expected cost is 1 less its
 * gain: its probability, less those of its pairs' true classes times their excess cost. */
static inline int fisherlda_cheapest_by_pairs_(const fisherlda_model* m, fisherlda_row_ x,
                                               double top, const double* probabilities) {
  const fisherlda_array* const pairs = &m->sections[FISHERLDA_COST_PAIRS];
  double scores[FISHERLDA_BLOCK_], other[FISHERLDA_BLOCK_], most = 0;
  size_t best = 0, p = 0;
  for (size_t j = 0; j < m->n_classes; ++j) {
    if (!probabilities && j % FISHERLDA_BLOCK_ == 0)
      fisherlda_scores_(m, x, j, FISHERLDA_BLOCK_, scores);
    double gain = probabilities ? probabilities[j] : exp(scores[j % FISHERLDA_BLOCK_] - top);
    for (; p < pairs->rows && (size_t)fisherlda_at_(pairs, 3 * p + 1) == j; ++p) {
      const size_t k = (size_t)fisherlda_at_(pairs, 3 * p);
      if (!probabilities) fisherlda_scores_(m, x, k, 1, other);
      gain -= (fisherlda_at_(pairs, 3 * p + 2) - (k != j)) *
              (probabilities ? probabilities[k] : exp(other[0] - top));
    }
    if (j == 0 || gain > most) {
      most = gain;
      best = j;
    }
  }
  return (int)best;
}

/* The class of x. It also writes the probabilities to `probabilities` or `narrow`, if one is not
 * NULL. */
static inline int fisherlda_decide_(const fisherlda_model* m, fisherlda_row_ x,
                                    double* probabilities, float* narrow) {
  double scores[FISHERLDA_BLOCK_], top = FISHERLDA_IMPOSSIBLE_, total = 0;
  int best = fisherlda_check_(m, x);
  if (best != FISHERLDA_OK) return best;
  double coordinates[FISHERLDA_MOST_LOADINGS];
  if (m->sections[FISHERLDA_LOADINGS].rows) {
    fisherlda_products_(m, x, FISHERLDA_AXES, 0, m->n_axes, coordinates);
    x.coordinates = coordinates;
  }
  for (size_t first = 0; first < m->n_classes; first += FISHERLDA_BLOCK_) {
    const size_t count = fisherlda_scores_(m, x, first, FISHERLDA_BLOCK_, scores);
    const double old_top = top;
    if (count == 0) return FISHERLDA_NOT_FINITE;
    for (size_t k = 0; k < count; ++k) {
      best = scores[k] > top ? (int)(first + k) : best;
      top = scores[k] > top ? scores[k] : top;
    }
    if (probabilities) memcpy(probabilities + first, scores, count * sizeof *scores);
    if (!narrow) continue;
    /* A float would round a score's digits away, so it holds the odds against the top so far. */
    const double fall = first > 0 && top > old_top ? exp(old_top - top) : 1;
    for (size_t k = 0; fall < 1 && k < first; ++k) narrow[k] = (float)((double)narrow[k] * fall);
    for (size_t k = 0; k < count; ++k) narrow[first + k] = (float)exp(scores[k] - top);
  }
  if (!(top > FISHERLDA_IMPOSSIBLE_ && top < -FISHERLDA_IMPOSSIBLE_)) return FISHERLDA_NOT_FINITE;
  for (size_t k = 0; probabilities && k < m->n_classes; ++k)
    total += probabilities[k] = exp(probabilities[k] - top);
  for (size_t k = 0; probabilities && k < m->n_classes; ++k) probabilities[k] /= total;
  for (size_t k = 0; narrow && k < m->n_classes; ++k) total += (double)narrow[k];
  for (size_t k = 0; narrow && k < m->n_classes; ++k)
    narrow[k] = (float)((double)narrow[k] / total);
  if (m->sections[FISHERLDA_COST_PAIRS].rows)
    return fisherlda_cheapest_by_pairs_(m, x, top, probabilities);
  return m->sections[FISHERLDA_COSTS].rows ? fisherlda_cheapest_(m, x, top, probabilities) : best;
}

/* Writes the projection to `out`, or else to `narrow`. */
static inline int fisherlda_project_(const fisherlda_model* m, fisherlda_row_ x, double* out,
                                     float* narrow) {
  double block[FISHERLDA_BLOCK_];
  const int status = m->n_axes ? fisherlda_check_(m, x) : FISHERLDA_UNSUPPORTED;
  if (status != FISHERLDA_OK) return status;
  for (size_t a = 0; a < m->n_axes; ++a) {
    if (a % FISHERLDA_BLOCK_ == 0)
      fisherlda_products_(m, x, FISHERLDA_AXES, a,
                          fisherlda_least_(FISHERLDA_BLOCK_, m->n_axes - a), block);
    const double value =
        block[a % FISHERLDA_BLOCK_] + fisherlda_at_(&m->sections[FISHERLDA_ORIGIN], a);
    if (!fisherlda_is_finite_(value)) return FISHERLDA_NOT_FINITE;
    if (out) {
      out[a] = value;
    } else {
      narrow[a] = (float)value;
    }
  }
  return FISHERLDA_OK;
}

static inline double fisherlda_nearest_(const fisherlda_model* m, fisherlda_row_ x) {
  const fisherlda_array *scales = &m->sections[FISHERLDA_SCALES],
                        *pulls = &m->sections[FISHERLDA_PULLS];
  double block[FISHERLDA_BLOCK_], least = 0;
  size_t nearest = m->n_classes;
  if (fisherlda_check_(m, x) != FISHERLDA_OK || scales->rows == 0) return FISHERLDA_UNSUPPORTED;
  /* LDA's pulls put the classes in order, so that only the nearest needs its form. */
  for (size_t k = 0; k < m->n_classes; ++k) {
    if (pulls->rows && k % FISHERLDA_BLOCK_ == 0)
      fisherlda_products_(m, x, FISHERLDA_PULLS, k,
                          fisherlda_least_(FISHERLDA_BLOCK_, m->n_classes - k), block);
    if (!(fisherlda_at_(scales, k) > 0)) continue;
    const double remoteness =
        pulls->rows ? -block[k % FISHERLDA_BLOCK_] - fisherlda_at_(pulls, (k + 1) * pulls->cols - 1)
                    : fisherlda_at_(scales, k) * fisherlda_form_(m, x, k);
    if (!fisherlda_is_finite_(remoteness)) return FISHERLDA_NOT_FINITE;
    if (nearest == m->n_classes || remoteness < least) {
      least = remoteness;
      nearest = k;
    }
  }
  if (nearest == m->n_classes) return FISHERLDA_UNSUPPORTED;
  if (pulls->rows) least = fisherlda_at_(scales, nearest) * fisherlda_form_(m, x, nearest);
  least += fisherlda_departure_(m, x);
  return !fisherlda_is_finite_(least) ? (double)FISHERLDA_NOT_FINITE : least > 0 ? least : 0;
}

/* ---- Prediction. `x` holds n_features numbers. The arithmetic is double for float rows too. ----
 */

/* Writes n_classes probabilities, unless `probabilities` is NULL. Returns the index into classes_
 * of the most probable class, or with costs of the cheapest, or a negative status. */
static inline int fisherlda_predict_proba(const fisherlda_model* m, const double* x,
                                          double* probabilities) {
  const fisherlda_row_ row = {x, NULL, NULL};
  return fisherlda_decide_(m, row, probabilities, NULL);
}

static inline int fisherlda_predict_proba_f32(const fisherlda_model* m, const float* x,
                                              float* probabilities) {
  const fisherlda_row_ row = {NULL, x, NULL};
  return fisherlda_decide_(m, row, NULL, probabilities);
}

/* Returns the index into classes_ of the predicted class, or a negative status. */
static inline int fisherlda_predict(const fisherlda_model* m, const double* x) {
  return fisherlda_predict_proba(m, x, NULL);
}

static inline int fisherlda_predict_f32(const fisherlda_model* m, const float* x) {
  return fisherlda_predict_proba_f32(m, x, NULL);
}

/* Writes the n_axes coordinates of the projection, which QDA lacks. Returns a status. */
static inline int fisherlda_transform(const fisherlda_model* m, const double* x, double* out) {
  const fisherlda_row_ row = {x, NULL, NULL};
  return fisherlda_project_(m, row, out, NULL);
}

static inline int fisherlda_transform_f32(const fisherlda_model* m, const float* x, float* out) {
  const fisherlda_row_ row = {NULL, x, NULL};
  return fisherlda_project_(m, row, NULL, out);
}

/* Returns the squared Mahalanobis distance to the nearest class mean, or a negative status. The
 * model must have been saved with distances=True. */
static inline double fisherlda_novelty(const fisherlda_model* m, const double* x) {
  const fisherlda_row_ row = {x, NULL, NULL};
  return fisherlda_nearest_(m, row);
}

static inline double fisherlda_novelty_f32(const fisherlda_model* m, const float* x) {
  const fisherlda_row_ row = {NULL, x, NULL};
  return fisherlda_nearest_(m, row);
}

#endif /* FISHERLDA_H */
