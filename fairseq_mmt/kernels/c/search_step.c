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
