// Products of a few scattered rows with one matrix, on one thread. A library's would need the rows
// side by side, and would make all threads meet at every step of a time loop.

#pragma once

#include "arithmetic.h"

// A tile of ROWS by PANEL sums must fit in the processor's registers.
#if defined(__AVX512F__)
enum { LANES = 16, ROWS = 8 };
#elif defined(__AVX__)
enum { LANES = 8, ROWS = 6 };
#else
enum { LANES = 4, ROWS = 6 };
#endif
enum { PANEL = 2 * LANES };
typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

// `panels` holds `depth` rows of PANEL columns, and then the next columns.
typedef struct {
  count depth, width;
  const float *panels;
} Matrix;

static inline __attribute__((always_inline)) void tile(const int rows, Matrix m, count column,
                                                       const count *at, const float *in,
                                                       float *out, const float *ahead) {
  const vector *panel = (const vector *)(m.panels + column * m.depth);
  const float *row[ROWS];
  vector sums[ROWS][2], done[ROWS][2];
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) {
    row[r] = in + at[r] * m.depth;
    sums[r][0] = sums[r][1] = (vector){0};
  }
  for (count k = 0; k < m.depth; k++) {
    __builtin_prefetch(ahead + k * PANEL / 4, 0, 2);
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++) {
      sums[r][0] += row[r][k] * panel[2 * k];
      sums[r][1] += row[r][k] * panel[2 * k + 1];
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) done[r][0] = sums[r][0], done[r][1] = sums[r][1];
  for (int r = 0; r < rows; r++) {
    float *sum = out + at[r] * m.width + column;
    if (column + PANEL <= m.width)
      ((vector *)sum)[0] += done[r][0], ((vector *)sum)[1] += done[r][1];
    else
      for (count i = 0; i < m.width - column; i++) sum[i] += done[r][i / LANES][i % LANES];
  }
}

// `out[row] += in[row] @ m`, for the `rows` rows that `at` lists.
static void multiply(Matrix m, count rows, const count *at, const float *in, float *out) {
  for (count column = 0; column < m.width; column += PANEL) {
    // Each tile fetches a quarter of the next panel into the cache.
    const float *ahead = m.panels + (column + PANEL) * m.depth;
    for (count r = 0; r < rows; ahead += m.depth * PANEL / 4)
      if (rows - r >= ROWS) tile(ROWS, m, column, at + r, in, out, ahead), r += ROWS;
      else if (rows - r >= 4) tile(4, m, column, at + r, in, out, ahead), r += 4;
      else if (rows - r >= 2) tile(2, m, column, at + r, in, out, ahead), r += 2;
      else tile(1, m, column, at + r, in, out, ahead), r += 1;
  }
}
