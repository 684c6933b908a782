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

// `out[row] = in[row] @ m + bias`, for the rows that `at` lists. With no bias, it adds to `out`.
typedef struct {
  Matrix m;
  const count *at;
  const float *in, *bias;
  float *out;
} Product;

static inline __attribute__((always_inline)) void tile(const int rows, const Product *p,
                                                       count first, count column,
                                                       const float *ahead) {
  const Matrix m = p->m;
  const vector *panel = (const vector *)(m.panels + column * m.depth);
  const float *row[ROWS];
  vector sums[ROWS][2], done[ROWS][2];
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) {
    row[r] = p->in + p->at[first + r] * m.depth;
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
    float *out = p->out + p->at[first + r] * m.width + column;
    const float *base = p->bias ? p->bias + column : out;
    if (column + PANEL <= m.width)
      for (int i = 0; i < 2; i++) ((vector *)out)[i] = ((const vector *)base)[i] + done[r][i];
    else
      for (count i = 0; i < m.width - column; i++) out[i] = base[i] + done[r][i / LANES][i % LANES];
  }
}

static void multiply_panel(const Product *p, count rows, count column) {
  // Each of the first tiles fetches a quarter of the next panel into the cache.
  const float *next = p->m.panels + (column + PANEL) * p->m.depth;
  for (count r = 0, number = 0; r < rows; number++) {
    const float *ahead = next + number % 4 * p->m.depth * PANEL / 4;
    if (rows - r >= ROWS) tile(ROWS, p, r, column, ahead), r += ROWS;
    else if (rows - r >= 4) tile(4, p, r, column, ahead), r += 4;
    else if (rows - r >= 2) tile(2, p, r, column, ahead), r += 2;
    else tile(1, p, r, column, ahead), r += 1;
  }
}

static inline void multiply(Product p, count rows) {
  for (count column = 0; column < p.m.width; column += PANEL) multiply_panel(&p, rows, column);
}
