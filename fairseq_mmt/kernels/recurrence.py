"""The GRUs as compiled loops over a batch's real words, forward and backward: c/recurrence.c.

W is the number of those words with the spare rows after them, and H the size of a state.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fairseq_mmt.common.precision import compute_dtype
from fairseq_mmt.kernels.native import Array, call
from fairseq_mmt.kernels.panels import as_panels
from fairseq_mmt.kernels.products import Context, dense, product, spare_rows, weight_gradient

Tensors = Sequence[Tensor]


class _Words:
    """Goes between (B, N, size) arrays, which are padded on the right, and (W, size) ones."""

    def __init__(self, mask: Tensor) -> None:
        self._shape, lengths = mask.shape, mask.sum(dim=1)
        self._places = mask.flatten().nonzero()[:, 0]
        self.starts = nn.functional.pad(lengths.cumsum(0), (1, 0))
        self.sentences, self.count = len(mask), len(self._places)
        self._rows = self.count + spare_rows(self.count)

    def packed(self, padded: Tensor) -> Tensor:
        if padded.shape[:2] != self._shape:
            raise ValueError(f"a kernel got {padded.shape} values for a {self._shape} mask")
        # A spare row repeats the first word. Its gradient is 0.
        places = nn.functional.pad(self._places, (0, self._rows - self.count))
        return padded.flatten(0, 1).index_select(0, places)

    def empty(self, *shape: int) -> Tensor:
        """A (W, ...) array for a loop to fill. No loop writes to the spare rows."""
        values = torch.empty(self._rows, *shape, dtype=torch.float32, device="cpu")
        values[self.count :] = 0
        return values

    def padded(self, packed: Tensor) -> Tensor:
        rows = packed.new_zeros(self._shape.numel(), packed.shape[1])
        return rows.index_copy_(0, self._places, packed[: self.count]).view(*self._shape, -1)

    def batch(self, size: int, parts: int) -> list[object]:
        starts = Array(self.starts, self.sentences + 1, dtype=torch.int64)
        return [*self._shape, min(parts, self.sentences), size, starts]

    def rows(self, values: Tensor | None, *shape: int) -> Array | None:
        """An array with a row for each word."""
        return None if values is None else Array(values, self._rows, *shape)


class _Layer:
    """An affine layer in a time loop. The backward loop turns ``outputs`` into their gradient."""

    def __init__(self, words: _Words, weight: Tensor, bias: Tensor, inputs: Tensor) -> None:
        self.weight, self.bias, self.inputs = weight, bias, inputs
        self.outputs, self._dtype = words.empty(len(weight)), compute_dtype(weight)

    def record(self, words: _Words, size: int, width: int, backward: bool) -> list[object]:
        """The members of a ``Layer``, which takes ``size`` values to ``width``."""
        weight = Array(self.weight, width, size, strided=True).tensor
        panels = as_panels(weight if backward else weight.T, self._dtype == torch.bfloat16)
        return [*panels, Array(self.bias, width), words.rows(self.outputs, width)]

    def gradients(self) -> list[Tensor]:
        to_weight = weight_gradient(self.outputs.to(self._dtype), self.inputs.to(self._dtype))
        return [dense(to_weight).float(), self.outputs.sum(dim=0)]


class _InputLayer:
    """An affine layer of all words, before a time loop, which makes ``outputs`` their gradient."""

    def __init__(self, words: _Words, weight: Tensor, bias: Tensor, inputs: Tensor) -> None:
        dtype = compute_dtype(weight)
        self._weight, self._inputs = weight.to(dtype), inputs.to(dtype)
        self.outputs = product(self._inputs, self._weight.T, bias.to(dtype)).float()
        self.outputs[words.count :] = 0

    def gradients(self) -> list[Tensor]:
        """Of the inputs, the weight and the bias."""
        gradient = self.outputs.to(self._weight.dtype)
        to_inputs, to_weight = (
            product(gradient, self._weight),
            weight_gradient(gradient, self._inputs),
        )
        return [to_inputs.float(), dense(to_weight).float(), self.outputs.sum(dim=0)]


class _Loop(torch.autograd.Function):
    """``kind(words, *tensors)`` runs a loop. Its ``results`` start with the states."""

    @staticmethod
    def forward(context: Context, kind: Any, words: _Words, *tensors: Tensor) -> tuple[Tensor, ...]:
        loop = kind(words, *tensors)
        context.save_for_backward(*tensors)
        results, loop.results = loop.results, None
        context.kind, context.words, context.loop = kind, words, loop
        context.mark_non_differentiable(*results[1:])
        return results

    @staticmethod
    @once_differentiable
    def backward(context: Context, gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        # A backward pass uses the loop's arrays up, so a second one needs them made again.
        loop = context.loop or context.kind(context.words, *context.saved_tensors)
        context.loop = None
        return None, None, *loop.gradients(gradient)


class _EncoderLayer:
    def __init__(self, words: _Words, inputs: Tensor, *weights: Tensor) -> None:
        """``weights`` are ``nn.GRU``'s two weights and two biases, for each direction."""
        self._words, self._size = words, (size := weights[1].shape[1])
        self._directions = [
            (
                _InputLayer(words, of_input, input_bias, inputs),
                _Layer(words, of_state, state_bias, inputs.new_zeros(len(inputs), size)),
            )
            for of_input, of_state, input_bias, state_bias in (weights[:4], weights[4:])
        ]
        self._run(states := [words.empty(size), words.empty(size)], is_backward=False)
        self.results = (torch.cat(states, dim=1),)

    def _run(self, states: Tensors, is_backward: bool) -> None:
        words, size = self._words, self._size
        record: list[object] = []
        for (first, loop), outputs in zip(self._directions, states, strict=True):
            record += loop.record(words, size, 3 * size, is_backward)
            record.append(words.rows(first.outputs, 3 * size))
            record += [words.rows(array, size) for array in (loop.inputs, outputs)]
        batch = words.batch(size, (torch.get_num_threads() + 1) // 2)
        call("encoder", int(is_backward), batch, record)

    def gradients(self, gradient: Tensor) -> list[Tensor]:
        self._run([*torch.stack(gradient.chunk(2, dim=1))], is_backward=True)
        to_inputs, gradients = [], []
        for first, loop in self._directions:
            to_input, *of_first = first.gradients()
            weights, biases = zip(of_first, loop.gradients(), strict=True)
            to_inputs.append(to_input)
            gradients += [*weights, *biases]
        return [to_inputs[0].add_(to_inputs[1]), *gradients]


def compiled_encoder(gru: nn.GRU, embeddings: Tensor, mask: Tensor) -> Tensor:
    """What ``gru`` gives for the packed sentences. (B, N, size) and (B, N) in, (B, N, 2H) out."""
    words = _Words(mask)
    states, weights = words.packed(embeddings).float(), gru.all_weights
    for forwards, backwards in zip(weights[::2], weights[1::2], strict=True):
        (states,) = _Loop.apply(_EncoderLayer, words, states, *forwards, *backwards)
    return words.padded(states)


class _Decoder:
    def __init__(self, words: _Words, embeddings: Tensor, start: Tensor, *tensors: Tensor) -> None:
        """Four layers' weights and biases, then each attention's keys, values, mask and score."""
        size, empty = tensors[2].shape[1], words.empty
        self._words, self._size = words, size
        self._attentions = [tensors[at : at + 4] for at in range(8, len(tensors), 4)]
        self._weights = [empty(mask.shape[1]) for _, _, mask, _ in self._attentions]
        before, halfway, mixed = empty(size), empty(size), empty(size)
        before[words.starts[:-1]] = Array(start, words.sentences, size, strided=True).tensor
        self._contexts = empty(2, size) if len(self._attentions) > 1 else None
        self._of_embedding = _InputLayer(words, tensors[0], tensors[1], embeddings)
        layers = zip(tensors[2:8:2], tensors[3:8:2], (before, halfway, mixed), strict=True)
        self._layers = [_Layer(words, *layer) for layer in layers]
        states, nothing = empty(size), [[None] * 3] * len(self._attentions)
        self._run("decoder_forward", states, None, nothing)
        self.results = states, *(weights.clone() for weights in self._weights[::2])

    def _run(self, name: str, states: Tensor, to_mixed: Tensor | None, sums: list[list]) -> None:
        first, middle, second = self._layers
        words, size, reads = self._words, self._size, len(self._attentions)
        if reads not in (1, 3):
            raise ValueError(f"a kernel needs one attention or three, but got {reads}")
        record: list[object] = [(reads + 1) // 2]
        for layer, parts in ((first, 3), (middle, 3 + reads), (second, 3)):
            record += layer.record(words, size, parts * size, "backward" in name)
        record.append(words.rows(self._of_embedding.outputs, 3 * size))
        record += [words.rows(array, size) for array in (first.inputs, middle.inputs)]
        record.append(words.rows(self._contexts, 2, size))
        record += [words.rows(array, size) for array in (second.inputs, states, to_mixed)]
        for number, attention_sums in enumerate(sums):
            record += self._attention(number, attention_sums)
        call(name, words.batch(size, torch.get_num_threads()), record)

    def _attention(self, number: int, sums: list[Tensor | None]) -> list[object]:
        """The members of an ``Attention``. The third has the two contexts in place of a memory."""
        keys, values, mask, score = self._attentions[number]
        sentences, size = self._words.sentences, self._size
        length = 2 if number == 2 else mask.shape[1]
        memory = (0,) if number == 2 else (sentences, length, size)
        gradients = zip(sums, (memory, memory, (sentences, size)), strict=True)
        return [
            length,
            Array(keys, *memory),
            Array(values, *memory),
            Array(score, size),
            Array(mask, sentences, length, dtype=torch.bool),
            self._words.rows(self._weights[number], length),
            *(None if total is None else Array(total, *shape) for total, shape in gradients),
        ]

    def gradients(self, gradient: Tensor) -> list[Tensor | None]:
        to_states = gradient.clone(memory_format=torch.contiguous_format)
        sums = [
            [
                torch.zeros_like(keys),
                torch.zeros_like(values),
                score.new_zeros(len(mask), len(score)),
            ]
            for keys, values, mask, score in self._attentions
        ]
        self._run("decoder_backward", to_states, torch.zeros_like(to_states), sums)
        to_embeddings, *of_first = self._of_embedding.gradients()
        to_start = to_states[self._words.starts[:-1]]
        gradients: list[Tensor | None] = [to_embeddings, to_start, *of_first]
        for layer in self._layers:
            gradients += layer.gradients()
        for to_keys, to_values, to_score in sums:
            gradients += [to_keys, to_values, None, to_score.sum(dim=0)]
        return gradients


def compiled_decoder(
    cells: Sequence[nn.Linear],
    attentions: Sequence[Tensors],
    embeddings: Tensor,
    mask: Tensor,
    start: Tensor,
) -> list[Tensor]:
    """``ConditionalGru``'s (B, T, H) states, and the weights of its first and third attention.

    ``cells`` are the first cell's layers of its input and its state, and then the second's.
    An attention is its keys, values, mask, score and query matrix. A third one mixes the others'
    contexts, and its keys and values are not read.
    """
    words, (of_embedding, first, of_context, second) = _Words(mask), cells
    weight = torch.cat([second.weight, *(query for *_, query in attentions)])
    tensors = [of_embedding.weight, of_embedding.bias, first.weight, first.bias]
    tensors += [weight, nn.functional.pad(second.bias, (0, len(weight) - len(second.bias)))]
    tensors += [of_context.weight, of_context.bias]
    for keys, values, present, score, _ in attentions:
        tensors += [part.contiguous() for part in (keys.float(), values.float(), present, score)]
    inputs = words.packed(embeddings).float()
    results = _Loop.apply(_Decoder, words, inputs, start.float(), *tensors)
    return [words.padded(result) for result in results]
