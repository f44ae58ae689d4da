"""The text of a generated header. `@` stands for its prefix, and `$name` for a part to fill in."""

HEADER = """\
/* A discriminant model, written by fisherlda.export.to_c. C99 or C++; it needs only libm.
 *
 * The functions take @N_FEATURES floats, and return -1 if the row is not finite.
 * Predictions are indices into @classes. They work in double. For a processor that has only
 * float, define @REAL as float before including this file, and check the answers on your data.
 */
#ifndef @FISHERLDA_MODEL_H
#define @FISHERLDA_MODEL_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifndef @REAL
#define @REAL double
#endif
#define @N_FEATURES $features
#define @N_CLASSES $classes

$constants

/* By its bits, because -ffast-math takes every number to be finite. */
static inline int @is_finite_(const float *x) {
  uint32_t carries = 0;
  for (int j = 0; j < @N_FEATURES; ++j) {
    uint32_t bits;
    memcpy(&bits, x + j, sizeof bits);
    carries |= (bits & 0x7F800000u) + 0x00800000u;
  }
  return !(carries >> 31);
}
$helpers
static inline void @scores_(const float *x, @REAL *scores) {
$scores
}

/* Also writes @N_CLASSES probabilities, unless the pointer is null. */
static inline int @predict_proba(const float *x, float *probabilities) {
  @REAL scores[@N_CLASSES], top = 0, total = 0;
  int best = 0;
  if (!@is_finite_(x)) return -1;
  @scores_(x, scores);
  for (int k = 0; k < @N_CLASSES; ++k) {
    const @REAL score = scores[k] + @bias_[k];
    total += scores[k];
    scores[k] = score;
    best = k == 0 || score > top ? k : best;
    top = k == 0 || score > top ? score : top;
  }
  if (!isfinite(total)) return -1;
$costs  if (!probabilities) return best;
  total = 0;
  for (int k = 0; k < @N_CLASSES; ++k) {
    probabilities[k] = expf((float)(scores[k] - top));
    total += (@REAL)probabilities[k];
  }
  for (int k = 0; k < @N_CLASSES; ++k) probabilities[k] /= (float)total;
  return best;
}

static inline int @predict(const float *x) { return @predict_proba(x, 0); }
$novelty
#endif
"""

EXP = """
static inline @REAL @exp_(@REAL x) {
  return sizeof x == sizeof(float) ? (@REAL)expf((float)x) : (@REAL)exp((double)x);
}
"""

COSTS = """\
  @REAL expected[@N_CLASSES] = {0};
  for (int k = 0; k < @N_CLASSES; ++k) {
    const @REAL odds = @exp_(scores[k] - top);
    for (int i = 0; i < @N_CLASSES; ++i) expected[i] += odds * @costs_[k][i];
  }
  best = 0;
  for (int i = 1; i < @N_CLASSES; ++i) best = expected[i] < expected[best] ? i : best;
"""

PAIRS = """\
  @REAL gains[@N_CLASSES];
  for (int k = 0; k < @N_CLASSES; ++k) gains[k] = @exp_(scores[k] - top);
  for (int p = 0; p < $pairs; ++p) {
    gains[@predicted_[p]] -= @excess_[p] * @exp_(scores[@true_[p]] - top);
  }
  best = 0;
  for (int k = 1; k < @N_CLASSES; ++k) best = gains[k] > gains[best] ? k : best;
"""

SCALE = """\
  @REAL $out[$width];
  for (int j = 0; j < $width; ++j) {
    $out[j] = ((@REAL)$given[j] - @offset${step}_[j]) * @scale${step}_[j] + @shift${step}_[j];
  }
"""

ROTATE = """\
  @REAL $out[$width];
  for (int i = 0; i < $width; ++i) {
    $out[i] = @shift${step}_[i];
    for (int j = 0; j < $inputs; ++j) {
      $out[i] += ((@REAL)$given[j] - @offset${step}_[j]) * @scale${step}_[i][j];
    }
  }
"""

# Each sets u to feature f of the row $z.
COLUMN = "    @REAL u = (@REAL)$z[f];\n"

RBF = """\
    @REAL u = 0;
    for (int j = 0; j < $width; ++j) {
      const @REAL gap = $z[j] - @landmarks_[f][j];
      u += gap * gap;
    }
    u = @exp_(-@kernel_[0] * u);
"""

POLYNOMIAL = """\
    @REAL dot = 0, u = 1;
    for (int j = 0; j < $width; ++j) dot += (@REAL)$z[j] * @landmarks_[f][j];
    for (int i = 0; i < $degree; ++i) u *= @kernel_[0] * dot + @kernel_[1];
"""

MONOMIAL = """\
    @REAL u = 1;
    for (int i = 0; i < $degree && @columns_[f][i] >= 0; ++i) u *= $z[@columns_[f][i]];
"""

RAMP = """\
    @REAL t = ((@REAL)$z[@columns_[f]] - @starts_[f]) * @slopes_[f];
    if (!(t > 0)) continue;
    @REAL u = t = t < @limits_[f] ? t : @limits_[f];
    for (int i = 0; i < @powers_[f]; ++i) u *= t;
"""

CENTRE = "    u -= @centre_[f];\n"

LINEAR = """\
$steps  $start
  for (int f = 0; f < $count; ++f) {
$feature    $add
  }$end"""

QUADRATIC = "  for (int k = 0; k < @N_CLASSES; ++k) scores[k] = -@form_(x, k, @means_[k]) / 2;"

SQUARES = """
/* The squared length of a triangular matrix, stored without its zeros, times x less a mean. */
static inline @REAL @squares_(const @REAL *factor, int rows, const float *x, const @REAL *mean) {
  @REAL sum = 0;
  for (int r = 0; r < rows; ++r) {
    @REAL z = 0;
    for (int j = r; j < @N_FEATURES; ++j) z += *factor++ * ((@REAL)x[j] - mean[j]);
    sum += z * z;
  }
  return sum;
}
"""

FORM = """
static inline @REAL @${name}_(const float *x, int group, const @REAL *mean) {
  @REAL q = 0;
$terms  return q;
}
"""

DIAGONAL = """\
  for (int j = 0; j < @N_FEATURES; ++j) {
    const @REAL u = (@REAL)x[j] - mean[j];
    q += @${name}_precisions_[group][j] * u * u;
  }
"""

NOVELTY = """
/* The squared Mahalanobis distance to the nearest class mean. */
static inline float @novelty(const float *x) {
  @REAL least = 0;
  int nearest = -1;
  if (!@is_finite_(x)) return -1;
  for (int k = 0; k < @N_CLASSES; ++k) {
    if (!(@scales_[k] > 0)) continue;
$remoteness
    if (nearest < 0 || remoteness < least) least = remoteness, nearest = k;
  }
  if (nearest < 0) return -1;
$distance  return !isfinite(least) ? -1 : least > 0 ? (float)least : 0;
}
"""

OWN_FORM = "    const @REAL remoteness = @scales_[k] * @form_(x, k, @means_[k]);"

# LDA's classes share one form, so linear functions rank them, and only the nearest needs it.
BY_NEARNESS = """\
    @REAL remoteness = -@nearness_at_centre_[k];
    for (int j = 0; j < @N_FEATURES; ++j) {
      remoteness -= @nearness_[k][j] * ((@REAL)x[j] - @centre_[j]);
    }"""
NEAREST_FORM = "  least = @scales_[nearest] * @form_(x, 0, @means_[nearest]);\n"

# What every distance gains where x departs from what never varied in training.
DEPARTURE = "  least += @departure_(x, 0, @centre_);\n"
