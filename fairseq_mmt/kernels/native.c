// The loops that torch would run as many small operations. native.py compiles and calls them.
// Every array is dense, and of floats unless its type says otherwise.

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__) && !defined(__clang__)
#pragma GCC target("prefer-vector-width=512")
#endif

typedef int64_t count;

// e^x for x <= 0, within 2 units of the last place. Unlike libm's, the compiler can vectorise it.
static inline float decay(float x) {
  x = x < -87.0f ? -87.0f : x;
  union { float real; uint32_t bits; } rounded = {x * 1.44269504f + 12582912.0f}, power;
  float whole = rounded.real - 12582912.0f;
  float r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
  float series = 1.0f / 720 + r * (1.0f / 5040);
  series = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * series));
  power.bits = (rounded.bits + 127) << 23;
  return (1.0f + r * (1.0f + r * (0.5f + r * series))) * power.real;
}

static inline float sigmoid(float x) {
  float e = decay(-fabsf(x));
  return (x < 0 ? e : 1.0f) / (1.0f + e);
}

static inline float tangent(float x) {
  float e = decay(-2.0f * fabsf(x));
  return copysignf((1.0f - e) / (1.0f + e), x);
}

static inline float largest(const float *values, count size) {
  float most = -INFINITY;
#pragma omp simd reduction(max : most)
  for (count i = 0; i < size; i++) most = values[i] > most ? values[i] : most;
  return most;
}

// A GRU's next state. The projections are (rows, 3 * size): reset gate, keep gate and candidate.
void gru_forward(count rows, count size, const float *from_input, const float *from_state,
                 const float *state, float *next) {
#pragma omp parallel for if (rows * size > 8192)
  for (count row = 0; row < rows; row++) {
    const float *x = from_input + 3 * row * size, *h = from_state + 3 * row * size;
#pragma omp simd
    for (count i = 0; i < size; i++) {
      float reset = sigmoid(x[i] + h[i]), keep = sigmoid(x[size + i] + h[size + i]);
      float candidate = tangent(x[2 * size + i] + reset * h[2 * size + i]);
      next[row * size + i] = candidate + keep * (state[row * size + i] - candidate);
    }
  }
}

// The gates are computed again, which is cheaper than to store them.
void gru_backward(count rows, count size, const float *from_input, const float *from_state,
                  const float *state, const float *gradient, float *to_input, float *to_projection,
                  float *to_state) {
#pragma omp parallel for if (rows * size > 8192)
  for (count row = 0; row < rows; row++) {
    const float *x = from_input + 3 * row * size, *h = from_state + 3 * row * size;
    float *dx = to_input + 3 * row * size, *dh = to_projection + 3 * row * size;
#pragma omp simd
    for (count i = 0; i < size; i++) {
      float reset = sigmoid(x[i] + h[i]), keep = sigmoid(x[size + i] + h[size + i]);
      float candidate = tangent(x[2 * size + i] + reset * h[2 * size + i]);
      float g = gradient[row * size + i];
      float inner = g * (1 - keep) * (1 - candidate * candidate);
      float to_reset = inner * h[2 * size + i] * reset * (1 - reset);
      float to_keep = g * (state[row * size + i] - candidate) * keep * (1 - keep);
      dx[i] = dh[i] = to_reset;
      dx[size + i] = dh[size + i] = to_keep;
      dx[2 * size + i] = inner;
      dh[2 * size + i] = inner * reset;
      to_state[row * size + i] = g * keep;
    }
  }
}

// Additive attention. Each of `sentences` has `beams` queries, and `length` keys and values.
void attention_forward(count sentences, count beams, count length, count key_size,
                       count value_size, const float *keys, const float *values,
                       const uint8_t *mask, const float *score, const float *queries,
                       float *contexts, float *weights) {
#pragma omp parallel for
  for (count row = 0; row < sentences * beams; row++) {
    count first = row / beams * length;
    const float *query = queries + row * key_size;
    float *weight = weights + row * length, *context = contexts + row * value_size;
    for (count k = 0; k < length; k++) {
      weight[k] = -INFINITY;
      if (!mask[first + k]) continue;
      const float *key = keys + (first + k) * key_size;
      float sum = 0;
#pragma omp simd reduction(+ : sum)
      for (count i = 0; i < key_size; i++) sum += score[i] * tangent(key[i] + query[i]);
      weight[k] = sum;
    }
    float most = largest(weight, length), total = 0;
    for (count k = 0; k < length; k++)
      total += weight[k] = mask[first + k] ? decay(weight[k] - most) : 0;
    memset(context, 0, value_size * sizeof(float));
    for (count k = 0; k < length; k++) {
      if (!mask[first + k]) continue;
      const float share = weight[k] /= total, *value = values + (first + k) * value_size;
#pragma omp simd
      for (count i = 0; i < value_size; i++) context[i] += share * value[i];
    }
  }
}

// Adds to `to_keys`, `to_values` and `to_score`, which has a row for each sentence.
void attention_backward(count sentences, count beams, count length, count key_size,
                        count value_size, const float *keys, const float *values,
                        const uint8_t *mask, const float *score, const float *queries,
                        const float *contexts, const float *weights, const float *gradients,
                        float *to_queries, float *to_keys, float *to_values, float *to_score) {
#pragma omp parallel for
  for (count sentence = 0; sentence < sentences; sentence++)
    for (count row = sentence * beams; row < (sentence + 1) * beams; row++) {
      const float *query = queries + row * key_size, *g = gradients + row * value_size;
      float *dq = to_queries + row * key_size, *ds = to_score + sentence * key_size, mean = 0;
#pragma omp simd reduction(+ : mean)
      for (count i = 0; i < value_size; i++) mean += g[i] * contexts[row * value_size + i];
      memset(dq, 0, key_size * sizeof(float));
      for (count k = 0, at = sentence * length; k < length; k++, at++) {
        if (!mask[at]) continue;
        float share = weights[row * length + k], agreement = 0;
#pragma omp simd reduction(+ : agreement)
        for (count i = 0; i < value_size; i++) {
          agreement += g[i] * values[at * value_size + i];
          to_values[at * value_size + i] += share * g[i];
        }
        float to_sum = share * (agreement - mean);
#pragma omp simd
        for (count i = 0; i < key_size; i++) {
          float hidden = tangent(keys[at * key_size + i] + query[i]);
          float inner = to_sum * score[i] * (1 - hidden * hidden);
          ds[i] += to_sum * hidden;
          dq[i] += inner;
          to_keys[at * key_size + i] += inner;
        }
      }
    }
}

// Turns each row of `logits + bias` into its softmax, less `right_share` at the target. Notes each
// row's logit of the target and the log of its sum, and adds the rows up into `sums`, which has a
// row for each of `parts`.
void loss_gradient(count rows, count words, count parts, double right_share, const int64_t *targets,
                   const float *bias, float *logits, float *right, float *log_sums, float *sums) {
#pragma omp parallel for
  for (count part = 0; part < parts; part++)
    for (count at = rows * part / parts; at < rows * (part + 1) / parts; at++) {
      float *row = logits + at * words, *own = sums + part * words, most = -INFINITY, sum = 0;
      right[at] = row[targets[at]] + bias[targets[at]];
#pragma omp simd reduction(max : most)
      for (count i = 0; i < words; i++) most = row[i] + bias[i] > most ? row[i] + bias[i] : most;
#pragma omp simd reduction(+ : sum)
      for (count i = 0; i < words; i++) {
        float below = row[i] + bias[i] - most;
        // Numbers near the smallest float would slow the products that follow a hundredfold.
        sum += row[i] = decay(below < -50 ? -50 : below);
      }
      log_sums[at] = most + logf(sum);
      row[targets[at]] -= right_share * sum;
      float share = 1 / sum;
#pragma omp simd
      for (count i = 0; i < words; i++) own[i] += row[i] *= share;
    }
}

// Each sentence's `wanted` best continuations, best first: their total log-probability, and their
// place among its beams' words. An `ending` of -1 forbids the end of sentence, and 1 forces it.
// The logits are spoilt.
void best_continuations(count sentences, count beams, count words, count wanted, count pad,
                        count eos, count unk, double unk_penalty, const int8_t *endings,
                        const float *so_far, float *logits, float *totals, int64_t *places) {
  enum { BLOCK = 256 };
#pragma omp parallel for
  for (count sentence = 0; sentence < sentences; sentence++) {
    float *best = totals + sentence * wanted;
    int64_t *place = places + sentence * wanted;
    for (count i = 0; i < wanted; i++) best[i] = -INFINITY, place[i] = unk;
    for (count beam = 0; beam < beams; beam++) {
      float *row = logits + (sentence * beams + beam) * words;
      float most = largest(row, words), sum = 0, before = so_far[sentence * beams + beam];
#pragma omp simd reduction(+ : sum)
      for (count i = 0; i < words; i++) sum += decay(row[i] - most);
      float log_sum = logf(sum);
      row[pad] = -INFINITY;
      row[unk] -= unk_penalty;
      if (endings[sentence] < 0) row[eos] = -INFINITY;
      count first = endings[sentence] > 0 ? eos : 0, last = endings[sentence] > 0 ? eos + 1 : words;
      for (count start = first; start < last; start += BLOCK) {
        count size = last - start < BLOCK ? last - start : BLOCK;
        if (!(largest(row + start, size) - most - log_sum + before > best[wanted - 1])) continue;
        for (count word = start; word < start + size; word++) {
          float total = row[word] - most - log_sum + before;
          if (!(total > best[wanted - 1])) continue;
          count i = wanted - 1;
          for (; i && total > best[i - 1]; i--) best[i] = best[i - 1], place[i] = place[i - 1];
          best[i] = total, place[i] = beam * words + word;
        }
      }
    }
  }
}

// Each row of `values * columns` as whole numbers from -127 to 127, and their unit.
void quantize(count rows, count size, const float *values, const float *columns, int8_t *whole,
              float *units) {
#pragma omp parallel for if (rows * size > 32768)
  for (count row = 0; row < rows; row++) {
    const float *value = values + row * size;
    float most = 1e-30f;
#pragma omp simd reduction(max : most)
    for (count i = 0; i < size; i++) {
      float magnitude = fabsf(value[i] * columns[i]);
      most = magnitude > most ? magnitude : most;
    }
    float factor = 127 / most;
    units[row] = most / 127;
#pragma omp simd
    for (count i = 0; i < size; i++)
      whole[row * size + i] = (int8_t)(int32_t)rintf(value[i] * columns[i] * factor);
  }
}

// In place: each sum becomes the float `sum * unit * column + bias`.
void dequantize(count rows, count size, const float *units, const float *columns,
                const float *bias, int32_t *sums) {
#pragma omp parallel for if (rows * size > 32768)
  for (count row = 0; row < rows; row++)
#pragma omp simd
    for (count i = 0; i < size; i++) {
      union { float real; int32_t bits; } value;
      value.real = sums[row * size + i] * units[row] * columns[i] + bias[i];
      sums[row * size + i] = value.bits;
    }
}
