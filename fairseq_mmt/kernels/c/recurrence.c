// The GRUs' whole time loops. A thread takes its sentences from first word to last, and never waits
// for another. Arrays have a row for each real word, sentence after sentence, and none for padding.

#include "panels.h"
#include "steps.h"

// Fills `m->panels` from a (depth, width) matrix with these strides.
void pack(const Matrix *m, count down, count across, const float *matrix) {
  const count group = in_pairs(*m) ? 2 : 1, depth = m->depth / group;
#pragma omp parallel for
  for (count column = 0; column < m->width; column += PANEL) {
    count filled = m->width - column < PANEL ? m->width - column : PANEL;
    float *panel = (float *)m->panels + column * depth;
    if (filled < PANEL) memset(panel, 0, depth * PANEL * sizeof(float));
    for (count k = 0; k < depth; k++) {
      const float *given = matrix + group * k * down + column * across;
#pragma omp simd
      for (count i = 0; i < filled; i++)
        panel[k * PANEL + i] =
            group == 2 ? pair_of(given[i * across], given[i * across + down]) : given[i * across];
    }
  }
}

// Sentence s has the rows from `starts[s]` to `starts[s + 1]`. Each of `parts` takes some of them.
typedef struct {
  count sentences, longest, parts, size;
  const count *starts;
} Batch;

// Lists the rows that a part reads at this step, and their sentences. Returns how many they are.
static count rows_at(Batch b, count part, count step, int backwards, count *at, count *owners) {
  count rows = 0;
  for (count s = part; s < b.sentences; s += b.parts)
    if (step < b.starts[s + 1] - b.starts[s]) {
      at[rows] = backwards ? b.starts[s + 1] - 1 - step : b.starts[s] + step;
      owners[rows++] = s;
    }
  return rows;
}

// A layer whose `outputs` are kept. The backward pass is given the transposed matrix, and turns
// the outputs into their gradient.
typedef struct {
  Matrix matrix;
  const float *bias;
  float *outputs;
} Layer;

static void project(Layer layer, count rows, const count *at, const float *inputs) {
  multiply((Product){layer.matrix, at, inputs, layer.bias, layer.outputs}, rows);
}

static void project_backward(Layer layer, count rows, const count *at, float *to_inputs) {
  multiply((Product){layer.matrix, at, layer.outputs, NULL, to_inputs}, rows);
}

static void add(count size, const float *term, float *sum) {
#pragma omp simd
  for (count i = 0; i < size; i++) sum[i] += term[i];
}

// One direction of an encoder's layer. `before` is each word's previous state, and starts as zeros.
// In the backward pass, `states` is their gradient.
typedef struct {
  Layer state;
  float *from_input, *before, *states;
} Direction;

static void direction_forward(Batch b, count part, int backwards, Direction d) {
  const count n = b.size, previous = backwards ? 1 : -1;
  count at[b.sentences], owners[b.sentences];
  for (count step = 0; step < b.longest; step++) {
    count rows = rows_at(b, part, step, backwards, at, owners);
    for (count r = 0; step && r < rows; r++)
      memcpy(d.before + at[r] * n, d.states + (at[r] + previous) * n, n * sizeof(float));
    project(d.state, rows, at, d.before);
    for (count r = 0; r < rows; r++) {
      count i = at[r] * n;
      cell(n, d.from_input + 3 * i, d.state.outputs + 3 * i, d.before + i, d.states + i);
    }
  }
}

static void direction_backward(Batch b, count part, int backwards, Direction d) {
  const count n = b.size, previous = backwards ? 1 : -1;
  count at[b.sentences], owners[b.sentences];
  for (count step = b.longest - 1; step >= 0; step--) {
    count rows = rows_at(b, part, step, backwards, at, owners);
    for (count r = 0; r < rows; r++) {
      count i = at[r] * n;
      cell_backward(n, d.from_input + 3 * i, d.state.outputs + 3 * i, d.before + i, d.states + i);
    }
    if (!step) break;
    project_backward(d.state, rows, at, d.states);
    for (count r = 0; r < rows; r++)
      add(n, d.states + at[r] * n, d.states + (at[r] + previous) * n);
  }
}

// Runs both directions of a layer, or with `is_backward` their gradients.
void encoder(count is_backward, const Batch *batch, const Direction *directions) {
#pragma omp parallel for
  for (count task = 0; task < 2 * batch->parts; task++) {
    if (is_backward) direction_backward(*batch, task / 2, task % 2, directions[task % 2]);
    else direction_forward(*batch, task / 2, task % 2, directions[task % 2]);
  }
}

// An attention over (sentences, length, size) keys and values. `to_score` has a row a sentence.
typedef struct {
  count length;
  const float *keys, *values, *score;
  const uint8_t *mask;
  float *weights, *to_keys, *to_values, *to_score;
} Attention;

// With two memories, a third attention mixes their contexts, which are its keys and values.
// `middle` projects the first cell's state for the second cell, and then to each attention's query.
// In the backward pass, `states` comes as their gradient and ends as that of `before`.
typedef struct {
  count memories;
  Layer first, middle, second;
  float *from_embedding, *before, *halfway, *contexts, *mixed, *states, *to_mixed;
  Attention attentions[3];
} Decoder;

static Memory memory_of(const Decoder *d, count which, count n, count sentence, count row) {
  Attention a = d->attentions[which];
  count first = sentence * a.length;
  const float *own = d->contexts + 2 * row * n;
  return which == 2 ? (Memory){2, n, own, own, a.score, a.mask + first}
                    : (Memory){a.length, n, a.keys + first * n, a.values + first * n, a.score,
                               a.mask + first};
}

static float *context_of(const Decoder *d, count which, count n, count row) {
  return d->memories == 1 || which == 2 ? d->mixed + row * n : d->contexts + (2 * row + which) * n;
}

void decoder_forward(const Batch *batch, const Decoder *d) {
  const count n = batch->size, reads = 2 * d->memories - 1, wide = (3 + reads) * n;
#pragma omp parallel for
  for (count part = 0; part < batch->parts; part++) {
    count at[batch->sentences], owners[batch->sentences];
    for (count step = 0; step < batch->longest; step++) {
      count rows = rows_at(*batch, part, step, 0, at, owners);
      for (count r = 0; step && r < rows; r++)
        memcpy(d->before + at[r] * n, d->states + (at[r] - 1) * n, n * sizeof(float));
      project(d->first, rows, at, d->before);
      for (count r = 0; r < rows; r++) {
        count i = at[r] * n;
        cell(n, d->from_embedding + 3 * i, d->first.outputs + 3 * i, d->before + i, d->halfway + i);
      }
      project(d->middle, rows, at, d->halfway);
      for (count r = 0; r < rows; r++)
        for (count which = 0; which < reads; which++) {
          Attention a = d->attentions[which];
          attend(memory_of(d, which, n, owners[r], at[r]),
                 d->middle.outputs + at[r] * wide + (3 + which) * n, context_of(d, which, n, at[r]),
                 a.weights + at[r] * a.length);
        }
      project(d->second, rows, at, d->mixed);
      for (count r = 0; r < rows; r++) {
        count i = at[r] * n;
        cell(n, d->second.outputs + 3 * i, d->middle.outputs + at[r] * wide, d->halfway + i,
             d->states + i);
      }
    }
  }
}

static void reads_backward(const Decoder *d, count n, count sentence, count row) {
  const count reads = 2 * d->memories - 1;
  float to_contexts[2 * n];
  memset(to_contexts, 0, sizeof to_contexts);
  for (count which = reads - 1; which >= 0; which--) {
    Attention a = d->attentions[which];
    count first = sentence * a.length * n;
    attend_backward(memory_of(d, which, n, sentence, row),
                    d->middle.outputs + (row * (3 + reads) + 3 + which) * n,
                    context_of(d, which, n, row), a.weights + row * a.length,
                    which == reads - 1 ? d->to_mixed + row * n : to_contexts + which * n,
                    which == 2 ? to_contexts : a.to_keys + first,
                    which == 2 ? to_contexts : a.to_values + first, a.to_score + sentence * n);
  }
}

void decoder_backward(const Batch *batch, const Decoder *d) {
  const count n = batch->size, wide = (2 + 2 * d->memories) * n;
#pragma omp parallel for
  for (count part = 0; part < batch->parts; part++) {
    count at[batch->sentences], owners[batch->sentences];
    for (count step = batch->longest - 1; step >= 0; step--) {
      count rows = rows_at(*batch, part, step, 0, at, owners);
      for (count r = 0; r < rows; r++) {
        count i = at[r] * n;
        cell_backward(n, d->second.outputs + 3 * i, d->middle.outputs + at[r] * wide,
                      d->halfway + i, d->states + i);
      }
      project_backward(d->second, rows, at, d->to_mixed);
      for (count r = 0; r < rows; r++) reads_backward(d, n, owners[r], at[r]);
      project_backward(d->middle, rows, at, d->states);
      for (count r = 0; r < rows; r++) {
        count i = at[r] * n;
        cell_backward(n, d->from_embedding + 3 * i, d->first.outputs + 3 * i, d->before + i,
                      d->states + i);
      }
      project_backward(d->first, rows, at, d->states);
      for (count r = 0; step && r < rows; r++)
        add(n, d->states + at[r] * n, d->states + (at[r] - 1) * n);
    }
  }
}
