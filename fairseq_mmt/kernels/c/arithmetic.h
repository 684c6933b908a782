// What the loops share. native.py compiles and calls them.
// Every array is dense, and of floats unless its type says otherwise.

#pragma once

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
