/* Fits, saves and predicts through the C interface, and reads the file back with fisherlda.h. */
#include <fisherlda.h>
#include <fisherlda/api.h>
#include <stdio.h>

#define EXPECT(condition)                                             \
  if (!(condition)) {                                                 \
    printf("line %d failed: %s\n", __LINE__, fisherlda_last_error()); \
    return 1;                                                         \
  }

int main(void) {
  /* The means are 1 and 5 and the variance is 1, so at x the log-odds are 4 (x - 3). */
  const double X[] = {0, 2, 4, 6}, x = 3.25;
  const int32_t labels[] = {0, 0, 1, 1};
  static unsigned char bytes[4096];
  double probabilities[2];
  int32_t k;
  fisherlda_Statistics* statistics;
  fisherlda_Model* model;
  fisherlda_Options options = {0};
  fisherlda_model plain;

  EXPECT(!fisherlda_statistics_create(1, 2, 0, &statistics))
  EXPECT(fisherlda_fit(statistics, NULL, &model) == FISHERLDA_INVALID_ARGUMENT && !model)
  EXPECT(!fisherlda_statistics_update_f64(statistics, X, labels, 4, NULL))
  options.shrinkage = FISHERLDA_SHRINKAGE_FIXED;
  EXPECT(!fisherlda_fit(statistics, &options, &model))
  fisherlda_statistics_free(statistics);
  EXPECT(!fisherlda_model_predict_f64(model, &x, 1, &k) && k == 1)
  EXPECT(!fisherlda_model_evaluate_f64(model, FISHERLDA_OUTPUT_PROBABILITIES, &x, 1, probabilities))
  EXPECT(fabs(probabilities[1] - 1 / (1 + exp(-1.0))) < 1e-12)

  EXPECT(!fisherlda_model_save(model, "from_c.flda"))
  fisherlda_model_free(model);
  FILE* const file = fopen("from_c.flda", "rb");
  EXPECT(file && !fisherlda_open(&plain, bytes, fread(bytes, 1, sizeof bytes, file)))
  EXPECT(!fclose(file) && fisherlda_predict(&plain, &x) == 1)
  printf("ok %s\n", fisherlda_instruction_set());
  return 0;
}
