// The parts of one step of a search, each over all its rows.

#include "panels.h"
#include "steps.h"

void cells(count rows, count n, const float *from_input, const float *from_state,
           const float *state, float *next) {
#pragma omp parallel for if (rows * n > 8192)
  for (count i = 0; i < rows * n; i += n)
    cell(n, from_input + 3 * i, from_state + 3 * i, state + i, next + i);
}

// Each sentence has `beams` queries.
void reads(count sentences, count beams, count length, count n, const float *keys,
           const float *values, const uint8_t *mask, const float *score, const float *queries,
           float *contexts, float *weights) {
#pragma omp parallel for
  for (count row = 0; row < sentences * beams; row++) {
    count first = row / beams * length;
    Memory memory = {length, n, keys + first * n, values + first * n, score, mask + first};
    attend(memory, queries + row * n, contexts + row * n, weights + row * length);
  }
}

// A layer in a step of a search. `at` counts the rows from 0.
void affine(count rows, const Product *product) {
#pragma omp parallel for
  for (count column = 0; column < product->m.width; column += PANEL)
    multiply_panel(product, NULL, rows, column);
}

// Attention with several heads, for one query a row. Position p has its own array of keys and of
// values, in which a row reads the row `owners[row][p]`. `bias` has the strides in `apart`.
void read_heads(count rows, count heads, count size, count length, double scale,
                const float **keys, const float **values, const int64_t *owners, const count *apart,
                const float *bias, const float *queries, float *contexts, float *weights) {
  const count width = heads * size;
#pragma omp parallel for schedule(static, 8)
  for (count row = 0; row < rows; row++) {
    const int64_t *owner = owners + row * length;
    float *shares = weights + row * heads * length, *context = contexts + row * width;
    for (count p = 0; p < length; p++)
      for (count h = 0; h < heads; h++) {
        const float *query = queries + row * width + h * size;
        const float *key = keys[p] + owner[p] * width + h * size;
        float added = bias[row * apart[0] + h * apart[1] + p * apart[2]], sum = 0;
        if (added > -INFINITY)
#pragma omp simd reduction(+ : sum)
          for (count i = 0; i < size; i++) sum += query[i] * key[i];
        shares[h * length + p] = added + (float)scale * sum;
      }
    for (float *share = shares; share < shares + heads * length; share += length) {
      float most = largest(share, length), total = 0;
      for (count p = 0; p < length; p++)
        total += share[p] = share[p] - most > -50 ? decay(share[p] - most) : 0;
      for (count p = 0; p < length; p++) share[p] /= total;
    }
    memset(context, 0, width * sizeof(float));
    for (count p = 0; p < length; p++)
      for (count h = 0; h < heads; h++) {
        const float share = shares[h * length + p];
        const float *value = values[p] + owner[p] * width + h * size;
        if (share != 0)
#pragma omp simd
          for (count i = 0; i < size; i++) context[h * size + i] += share * value[i];
      }
  }
}
