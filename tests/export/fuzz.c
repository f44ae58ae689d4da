/* Usage: fuzz ROUNDS FILE... Mutates each model file, mostly behind a valid size and checksum, and
 * uses whatever opens. Every buffer has its exact size, so that sanitizers see any overrun. */
#include <fisherlda.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t state = 0x9E3779B97F4A7C15u;

static size_t below(size_t limit) {
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return (size_t)(state % limit);
}

static void put(unsigned char* at, uint32_t value) {
  for (int i = 0; i < 4; ++i) at[i] = (unsigned char)(value >> 8 * i);
}

/* A word of version 1's list of shapes, or of the header or some section's head in version 2. */
static unsigned char* some_field(unsigned char* bytes, size_t size) {
  if (fisherlda_u32_(bytes + 8) < 2) return bytes + 8 + 4 * below(36);
  size_t offset = 40;
  if (below(4) == 0) return bytes + 8 + 4 * below(7);
  for (size_t skipped = below(10); skipped > 0; --skipped) {
    const uint64_t next =
        offset + 24 +
        fisherlda_section_size_(bytes + offset + 16, bytes[offset + 12] & FISHERLDA_BYTES);
    if (next + 24 > size) break;
    offset = (size_t)next;
  }
  return bytes + offset + 4 * below(6);
}

static void mutate(unsigned char* bytes, size_t size) {
  static const uint32_t odd[] = {0,          1,          2,          3,         0x7FF00000,
                                 0xFFF00000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF};
  unsigned char* const field = some_field(bytes, size);
  switch (below(5)) {
    case 0:
      bytes[below(size)] ^= (unsigned char)(1 << below(8));
      break;
    case 1:
      put(bytes + 4 * below(size / 4), odd[below(9)]);
      break;
    case 2:
      put(field, odd[below(9)]);
      break;
    case 3:
      strncpy((char*)field, fisherlda_tag((int)below(FISHERLDA_SECTIONS)), FISHERLDA_TAG_SIZE);
      break;
    default:
      put(field, fisherlda_u32_(some_field(bytes, size)) + (uint32_t)below(3) - 1);
  }
}

/* The size that the sections' shapes add up to, or more than `most`. */
static uint64_t implied_size(const unsigned char* bytes, size_t most) {
  const int listed = fisherlda_u32_(bytes + 8) < 2;
  uint64_t size = listed ? 152 : 40;
  for (int s = 0; listed && s <= FISHERLDA_OWNERS; ++s)
    size += fisherlda_section_size_(bytes + 32 + 8 * s, s < FISHERLDA_CENTRE);
  for (uint32_t left = listed ? 0 : fisherlda_u32_(bytes + 32); left > 0 && size <= most; --left) {
    size += size + 24 > most ? 24
                             : 24 + fisherlda_section_size_(bytes + size + 16,
                                                            bytes[size + 12] & FISHERLDA_BYTES);
  }
  return size + 4;
}

static void use(const fisherlda_model* m) {
  double* x = calloc(m->n_features, sizeof *x);
  double* probabilities = malloc(m->n_classes * sizeof *x);
  double* projection = malloc(m->n_axes * sizeof *x);
  if (fisherlda_predict_proba(m, x, probabilities) >= (int)m->n_classes) abort();
  fisherlda_transform(m, x, projection);
  fisherlda_predict(m, x);
  fisherlda_novelty(m, x);
  free(x), free(probabilities), free(projection);
}

int main(int argc, char** argv) {
  static unsigned char good[1 << 15], work[sizeof good];
  long opened = 0, refused = 0;
  for (int f = 2; f < argc; ++f) {
    FILE* file = fopen(argv[f], "rb");
    const size_t original = fread(good, 1, sizeof good, file);
    fclose(file);
    for (long round = atol(argv[1]); round > 0; --round) {
      memcpy(work, good, sizeof good);
      for (size_t n = 1 + below(3); n > 0; --n) mutate(work, original);
      size_t size = (size_t)implied_size(work, sizeof work);
      if (below(8) && size <= sizeof work) {
        put(work + 16, (uint32_t)size);
        if (fisherlda_u32_(work + 8) >= 2) put(work + 36, fisherlda_checksum_(work, 36));
        put(work + size - 4, fisherlda_checksum_(work, size - 4));
      } else {
        size = 1 + below(original);
      }
      unsigned char* exact = memcpy(malloc(size), work, size);
      fisherlda_model m;
      fisherlda_open(&m, exact, size) == FISHERLDA_OK ? (use(&m), ++opened) : ++refused;
      free(exact);
    }
  }
  printf("%ld %ld\n", opened, refused);
  return 0;
}
