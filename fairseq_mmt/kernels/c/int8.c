// To 8-bit numbers and back, around a product.

#include "arithmetic.h"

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
