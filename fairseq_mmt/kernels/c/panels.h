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

// In bf16, a float's place holds a pair of values that follow each other in the product's sum.
#if defined(__AVX512BF16__)
#include <immintrin.h>
enum { HAS_PAIRS = 1 };
static inline vector add_pairs(vector sum, float left, vector right) {
  return _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_ps(left), (__m512bh)right);
}
#else
enum { HAS_PAIRS = 0 };
static inline vector add_pairs(vector sum, float left, vector right) { return sum; }
#endif

static inline float pair_of(float first, float second) {
  union { float real; uint32_t bits; } low = {first}, high = {second}, pair;
  pair.bits = (low.bits + 0x8000) >> 16 | ((high.bits + 0x8000) & 0xffff0000);
  return pair.real;
}

// `panels` holds `depth` rows of PANEL columns, and then the next columns. In bf16 it has half as
// many rows, of pairs.
typedef struct {
  count depth, width, bf16;
  const float *panels;
} Matrix;

static inline int in_pairs(Matrix m) { return HAS_PAIRS && m.bf16 && m.depth % 2 == 0; }

// `out[row] = in[row] @ m + bias`, for the rows that `at` lists. With no bias, it adds to `out`.
typedef struct {
  Matrix m;
  const count *at;
  const float *in, *bias;
  float *out;
} Product;

static inline __attribute__((always_inline)) void tile(const int rows, const Product *p,
                                                       const float *pairs, count first,
                                                       count column, const float *ahead) {
  const Matrix m = p->m;
  const count depth = pairs ? m.depth / 2 : m.depth;
  const vector *panel = (const vector *)(m.panels + column * depth);
  const float *row[ROWS];
  vector sums[ROWS][2], done[ROWS][2];
#pragma GCC unroll 8
  for (int r = 0; r < rows; r++) {
    row[r] = pairs ? pairs + (first + r) * depth : p->in + p->at[first + r] * depth;
    sums[r][0] = sums[r][1] = (vector){0};
  }
  for (count k = 0; k < depth; k++) {
    __builtin_prefetch(ahead + k * PANEL / 4, 0, 2);
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
      for (int i = 0; i < 2; i++)
        if (pairs) sums[r][i] = add_pairs(sums[r][i], row[r][k], panel[2 * k + i]);
        else sums[r][i] += row[r][k] * panel[2 * k + i];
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

// `pairs` holds the listed rows of `in` in bf16, or is NULL.
static inline __attribute__((always_inline)) void multiply_panel(const Product *p,
                                                                 const float *pairs, count rows,
                                                                 count column) {
  const count depth = pairs ? p->m.depth / 2 : p->m.depth;
  // Each of the first tiles fetches a quarter of the next panel into the cache.
  const float *next = p->m.panels + (column + PANEL) * depth;
  for (count r = 0, number = 0; r < rows; number++) {
    const float *ahead = next + number % 4 * depth * PANEL / 4;
    if (rows - r >= ROWS) tile(ROWS, p, pairs, r, column, ahead), r += ROWS;
    else if (rows - r >= 4) tile(4, p, pairs, r, column, ahead), r += 4;
    else if (rows - r >= 2) tile(2, p, pairs, r, column, ahead), r += 2;
    else tile(1, p, pairs, r, column, ahead), r += 1;
  }
}

static inline void multiply(Product p, count rows) {
  if (!in_pairs(p.m)) {
    for (count at = 0; at < p.m.width; at += PANEL) multiply_panel(&p, NULL, rows, at);
    return;
  }
  enum { BLOCK = 64 };  // rows at a time, which bounds the stack
  const count depth = p.m.depth / 2;
  float pairs[BLOCK * depth];
  for (; rows > 0; rows -= BLOCK, p.at += BLOCK) {
    const count taken = rows < BLOCK ? rows : BLOCK;
    for (count r = 0; r < taken; r++) {
      const float *row = p.in + p.at[r] * p.m.depth;
#pragma omp simd
      for (count k = 0; k < depth; k++) pairs[r * depth + k] = pair_of(row[2 * k], row[2 * k + 1]);
    }
    for (count at = 0; at < p.m.width; at += PANEL) multiply_panel(&p, pairs, taken, at);
  }
}
