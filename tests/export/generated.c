/* Scores the float32 rows in a file with a header from to_c. */
#include <stdio.h>

#include "model.h"

int main(void) {
  float x[m_N_FEATURES], probabilities[m_N_CLASSES] = {0};
  for (FILE* rows = fopen("rows", "rb"); fread(x, sizeof x, 1, rows); putchar('\n')) {
    printf("%d", m_predict(x));
    m_predict_proba(x, probabilities);
    for (int k = 0; k < m_N_CLASSES; ++k) printf(" %.9g", (double)probabilities[k]);
#ifdef DISTANCES
    printf(" %.9g", (double)m_novelty(x));
#endif
  }
  return 0;
}
