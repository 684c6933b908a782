// The passes over a table of logits, in training and in a search.

#include "arithmetic.h"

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
// The logits are spoilt. They have a row for each live beam, which `rows` gives, and else it has -1.
void best_continuations(count sentences, count beams, count words, count wanted, count pad,
                        count eos, count unk, double unk_penalty, const int8_t *endings,
                        const int64_t *rows, const float *so_far, float *logits, float *totals,
                        int64_t *places) {
  enum { BLOCK = 256 };
#pragma omp parallel for
  for (count sentence = 0; sentence < sentences; sentence++) {
    float *best = totals + sentence * wanted;
    int64_t *place = places + sentence * wanted;
    for (count i = 0; i < wanted; i++) best[i] = -INFINITY, place[i] = unk;
    for (count beam = 0; beam < beams; beam++) {
      if (rows[sentence * beams + beam] < 0) continue;
      float *row = logits + rows[sentence * beams + beam] * words;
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
