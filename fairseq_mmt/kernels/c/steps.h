// A GRU's cell and additive attention, for one row, forward and backward.

#pragma once

#include "arithmetic.h"

// `x` and `h` project the input and the state, to a reset gate, a keep gate and a candidate.
static inline void cell(count size, const float *x, const float *h, const float *state,
                        float *next) {
#pragma omp simd
  for (count i = 0; i < size; i++) {
    float reset = sigmoid(x[i] + h[i]), keep = sigmoid(x[size + i] + h[size + i]);
    float candidate = tangent(x[2 * size + i] + reset * h[2 * size + i]);
    next[i] = candidate + keep * (state[i] - candidate);
  }
}

// The gates are computed again, which is cheaper than to store them. `x` and `h` become their own
// gradients, and `gradient` that of `state`, but for what reaches it through `h`.
static inline void cell_backward(count size, float *x, float *h, const float *state,
                                 float *gradient) {
#pragma omp simd
  for (count i = 0; i < size; i++) {
    float reset = sigmoid(x[i] + h[i]), keep = sigmoid(x[size + i] + h[size + i]);
    float candidate = tangent(x[2 * size + i] + reset * h[2 * size + i]);
    float inner = gradient[i] * (1 - keep) * (1 - candidate * candidate);
    x[i] = h[i] = inner * h[2 * size + i] * reset * (1 - reset);
    x[size + i] = h[size + i] = gradient[i] * (state[i] - candidate) * keep * (1 - keep);
    x[2 * size + i] = inner;
    h[2 * size + i] = inner * reset;
    gradient[i] *= keep;
  }
}

// One sentence's `length` keys and values. The query and `score` have their `size` too.
typedef struct {
  count length, size;
  const float *keys, *values, *score;
  const uint8_t *mask;
} Memory;

static inline void attend(Memory m, const float *query, float *context, float *weights) {
  for (count k = 0; k < m.length; k++) {
    weights[k] = -INFINITY;
    if (!m.mask[k]) continue;
    const float *key = m.keys + k * m.size;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (count i = 0; i < m.size; i++) sum += m.score[i] * tangent(key[i] + query[i]);
    weights[k] = sum;
  }
  float most = largest(weights, m.length), total = 0;
  for (count k = 0; k < m.length; k++)
    total += weights[k] = m.mask[k] ? decay(weights[k] - most) : 0;
  memset(context, 0, m.size * sizeof(float));
  for (count k = 0; k < m.length; k++) {
    if (!m.mask[k]) continue;
    const float share = weights[k] /= total, *value = m.values + k * m.size;
#pragma omp simd
    for (count i = 0; i < m.size; i++) context[i] += share * value[i];
  }
}

// `query` becomes its own gradient. Adds to `to_keys`, `to_values` and `to_score`.
static inline void attend_backward(Memory m, float *query, const float *context,
                                   const float *weights, const float *gradient, float *to_keys,
                                   float *to_values, float *to_score) {
  float mean = 0, asked[m.size];
#pragma omp simd reduction(+ : mean)
  for (count i = 0; i < m.size; i++) {
    mean += gradient[i] * context[i];
    asked[i] = query[i], query[i] = 0;
  }
  for (count k = 0, at = 0; k < m.length; k++, at += m.size) {
    if (!m.mask[k]) continue;
    float share = weights[k], agreement = 0;
#pragma omp simd reduction(+ : agreement)
    for (count i = 0; i < m.size; i++) {
      agreement += gradient[i] * m.values[at + i];
      to_values[at + i] += share * gradient[i];
    }
    float to_sum = share * (agreement - mean);
#pragma omp simd
    for (count i = 0; i < m.size; i++) {
      float hidden = tangent(m.keys[at + i] + asked[i]);
      float inner = to_sum * m.score[i] * (1 - hidden * hidden);
      to_score[i] += to_sum * hidden;
      query[i] += inner;
      to_keys[at + i] += inner;
    }
  }
}
