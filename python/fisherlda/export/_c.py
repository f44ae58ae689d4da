"""A model as a self-contained C header."""

import re
import textwrap
from string import Template
from typing import Any

import numpy as np

from .._util import Array
from ._model import as_bytes, exportable

_HEADER = Template("""\
/* A discriminant model, written by fisherlda.export.to_c. C99 or C++; it needs only libm.
 *
 * Both functions take ${name}_N_FEATURES floats and return an index into ${name}_classes, or -1
 * if the row is not finite. They work in double. For a processor that has only float, define
 * ${name}_REAL as float before including this file, and check the answers on your data.
 */
#ifndef ${name}_FISHERLDA_MODEL_H
#define ${name}_FISHERLDA_MODEL_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifndef ${name}_REAL
#define ${name}_REAL double
#endif
#define ${name}_N_FEATURES $features
#define ${name}_N_CLASSES $classes

$constants

/* By its bits, because -ffast-math takes every number to be finite. */
static inline int ${name}_is_finite_(const float *x) {
  uint32_t bits;
  memcpy(&bits, x, sizeof bits);
  return (bits & 0x7F800000u) != 0x7F800000u;
}

static inline ${name}_REAL ${name}_score_(const float *x, int k) {
  ${name}_REAL sum = 0;
$score
}

/* Also writes ${name}_N_CLASSES probabilities, unless the pointer is null. */
static inline int ${name}_predict_proba(const float *x, float *probabilities) {
  ${name}_REAL scores[${name}_N_CLASSES], total = 0;
  int best = 0;
  for (int j = 0; j < ${name}_N_FEATURES; ++j) {
    if (!${name}_is_finite_(x + j)) return -1;
  }
  for (int k = 0; k < ${name}_N_CLASSES; ++k) {
    scores[k] = ${name}_score_(x, k);
    if (!isfinite(scores[k])) return -1;
    scores[k] += ${name}_bias_[k];
    if (scores[k] > scores[best]) best = k;
  }
  if (!probabilities) return best;
  for (int k = 0; k < ${name}_N_CLASSES; ++k) {
    probabilities[k] = expf((float)(scores[k] - scores[best]));
    total += probabilities[k];
  }
  for (int k = 0; k < ${name}_N_CLASSES; ++k) probabilities[k] /= (float)total;
  return best;
}

static inline int ${name}_predict(const float *x) { return ${name}_predict_proba(x, 0); }

#endif
""")

_LINEAR = Template("""\
  for (int j = 0; j < ${name}_N_FEATURES; ++j) {
    sum += ${name}_weights_[k][j] * (x[j] - ${name}_centre_[j]);
  }
  return sum;""")

_QUADRATIC = Template("""\
  for (int r = k * $rows; r < (k + 1) * $rows; ++r) {
    ${name}_REAL z = 0;
    for (int j = 0; j < ${name}_N_FEATURES; ++j) {
      z += ${name}_factors_[r][j] * (x[j] - ${name}_means_[k][j]);
    }
    sum += z * z;
  }
$low_rank  return -sum / 2;""")

_LOW_RANK = Template("""\
  sum = -sum;
  for (int j = 0; j < ${name}_N_FEATURES; ++j) {
    const ${name}_REAL u = x[j] - ${name}_means_[k][j];
    sum += ${name}_precisions_[k][j] * u * u;
  }
""")


def to_c(m: Any, name: str) -> str:
    """The source of a C header that holds an LDA or QDA model as constant arrays.

    It defines ``int NAME_predict(const float *x)``, which returns an index into ``classes_``, and
    ``int NAME_predict_proba(const float *x, float *probabilities)``.

    Parameters
    ----------
    m : a fitted estimator or a `Predictor`
    name : str
        The prefix of every name in the header: a C identifier that starts with a letter.
    """
    predictor = exportable(m, "C")
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier that starts with a letter; got {name!r}.")
    arrays, classes = predictor._model.fields(False), predictor.classes
    if "weights" in arrays:
        used, score = ["centre", "weights"], _LINEAR.substitute(name=name)
    else:
        used = [key for key in ("means", "factors", "precisions") if key in arrays]
        low_rank = _LOW_RANK.substitute(name=name) if "precisions" in arrays else ""
        rows = len(arrays["factors"]) // len(classes)
        score = _QUADRATIC.substitute(name=name, rows=rows, low_rank=low_rank)

    constants = [_strings(f"{name}_classes", classes)]
    if predictor.feature_names is not None:
        constants.append(_strings(f"{name}_features", predictor.feature_names))
    for key in ("bias", *used):
        shape = "".join(f"[{size}]" for size in arrays[key].shape)
        constants.append(
            f"static const {name}_REAL {name}_{key}_{shape} = {_numbers(arrays[key])};"
        )
    return _HEADER.substitute(
        name=name,
        features=predictor.n_features,
        classes=len(classes),
        constants="\n\n".join(constants),
        score=score,
    )


def _numbers(array: Array) -> str:
    if array.ndim == 2:
        return "{\n" + textwrap.indent(",\n".join(map(_numbers, array)), "  ") + "}"
    numbers = ["-1e38" if value == -np.inf else repr(value) for value in array.tolist()]
    return "{" + ",\n ".join(", ".join(numbers[i : i + 4]) for i in range(0, len(numbers), 4)) + "}"


def _strings(name: str, values: Array) -> str:
    """Every byte that could mean something to a compiler, trigraphs included, is escaped."""
    literals = (
        re.sub(rb"[^A-Za-z0-9 _.,:+-]", lambda byte: b"\\%03o" % byte[0][0], as_bytes(value))
        for value in values
    )
    lines = ",\n".join(f'  "{literal.decode()}"' for literal in literals)
    return f"static const char *const {name}[{len(values)}] = {{\n{lines}}};"
