/* Classifies one row with a saved model.
 *
 *     cc -I "$(python -c 'import fisherlda; print(fisherlda.get_include())')" predict.c -lm
 *     ./a.out iris.flda 5.9 3.0 5.1 1.8
 */
#include <fisherlda.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 1024 };

static int fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

int main(int argc, char** argv) {
  static unsigned char bytes[1 << 24];
  double x[MOST], probabilities[MOST];
  fisherlda_model model;

  FILE* file = argc > 1 ? fopen(argv[1], "rb") : NULL;
  if (!file) return fail("Give a model file that can be read, then the values of one row.");
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  const int status = fisherlda_open(&model, bytes, size);
  if (status != FISHERLDA_OK) return fail(fisherlda_message(status));
  if (model.n_features > MOST || model.n_classes > MOST) return fail("The model is too large.");
  if ((size_t)argc != model.n_features + 2) return fail("Give one value for each feature.");

  for (size_t j = 0; j < model.n_features; ++j) {
    char* end;
    x[j] = strtod(argv[j + 2], &end);
    if (end == argv[j + 2] || *end) return fail("A value is not a number.");
  }
  const int best = fisherlda_predict_proba(&model, x, probabilities);
  if (best < 0) return fail(fisherlda_message(best));
  printf("class %d, with probability %.4f\n", best, probabilities[best]);
  return 0;
}
