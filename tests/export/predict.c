/* Scores the float64 rows in one file with the model in another, through fisherlda.h, and
 * with the same model from to_c. It is compiled as C and as C++. */
#include <fisherlda.h>
#include <stdio.h>

#include "model.h"

/* Whether the calls for float rows give what those for doubles do, which the caller checks. */
static int floats_agree(const fisherlda_model* model, const float* single) {
  double x[m_N_FEATURES], exact[m_N_CLASSES];
  float narrow[m_N_CLASSES];
  for (int j = 0; j < m_N_FEATURES; ++j) x[j] = single[j];
  const int label = fisherlda_predict_proba(model, x, exact);
  int same = fisherlda_predict_proba_f32(model, single, narrow) == label &&
             fisherlda_predict_f32(model, single) == label &&
             fabs(fisherlda_novelty_f32(model, single) / fisherlda_novelty(model, x) - 1) < 1e-12;
  for (int k = 0; k < m_N_CLASSES; ++k)
    same &= fabs(narrow[k] - exact[k]) <= 1e-6 * exact[k] + 1e-37;
  same &= fisherlda_transform_f32(model, single, narrow) == fisherlda_transform(model, x, exact);
  for (size_t a = 0; a < model->n_axes; ++a)
    same &= fabs(narrow[a] - exact[a]) <= 1e-6 * fabs(exact[a]);
  return same;
}

int main(int argc, char** argv) {
  static unsigned char file[1 << 20];
  double x[m_N_FEATURES], out[m_N_CLASSES];
  float single[m_N_FEATURES], probabilities[m_N_CLASSES];
  fisherlda_model model;
  if (argc != 3) return 2;
  const size_t size = fread(file + 1, 1, sizeof file - 1, fopen(argv[1], "rb"));
  if (fisherlda_open(&model, file + 1, size) != FISHERLDA_OK) return 1; /* unaligned */

  for (int k = 0; k < m_N_CLASSES; ++k) {
    for (const char* c = m_classes[k]; *c; ++c) printf("%02x", (unsigned char)*c);
    putchar(' ');
  }
  for (FILE* rows = fopen(argv[2], "rb"); fread(x, sizeof x, 1, rows);) {
    for (int j = 0; j < m_N_FEATURES; ++j) single[j] = (float)x[j];
    printf("\n%d %d", fisherlda_predict(&model, x), m_predict(single));
    if (fisherlda_predict_proba(&model, x, out) < 0 || m_predict_proba(single, probabilities) < 0)
      continue;
    if (!floats_agree(&model, single)) return 3;
    for (int k = 0; k < m_N_CLASSES; ++k) printf(" %.17g", out[k]);
    for (int k = 0; k < m_N_CLASSES; ++k) printf(" %.9g", probabilities[k]);
#ifdef DISTANCES
    printf(" %.17g %.9g", fisherlda_novelty(&model, x), m_novelty(single));
#endif
    if (fisherlda_transform(&model, x, out) != FISHERLDA_OK) continue;
    for (size_t a = 0; a < model.n_axes; ++a) printf(" %.17g", out[a]);
  }
  return 0;
}
