"""The GRUs as compiled loops over a batch's real words, forward and backward: c/recurrence.c.

W is the number of those words, and H the size of a state.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fairseq_mmt.kernels.native import call
from fairseq_mmt.kernels.panels import as_panels
from fairseq_mmt.kernels.precision import compute_dtype
from fairseq_mmt.kernels.products import Context, linear, product

Tensors = Sequence[Tensor]


class _Words:
    """Goes between (B, N, size) arrays, which are padded on the right, and (W, size) ones."""

    def __init__(self, mask: Tensor) -> None:
        self._shape, lengths = mask.shape, mask.sum(dim=1)
        self._places = mask.flatten().nonzero()[:, 0]
        self.starts = nn.functional.pad(lengths.cumsum(0), (1, 0))

    def packed(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)

    def padded(self, packed: Tensor) -> Tensor:
        rows = packed.new_zeros(self._shape.numel(), packed.shape[1])
        return rows.index_copy_(0, self._places, packed).view(*self._shape, -1)

    def batch(self, size: int, parts: int) -> list[object]:
        return [*self._shape, min(parts, self._shape[0]), size, self.starts]


class _Layer:
    """An affine layer in a time loop. The backward loop turns ``outputs`` into their gradient."""

    def __init__(
        self, weight: Tensor, bias: Tensor, inputs: Tensor, outputs: Tensor | None = None
    ) -> None:
        self.weight, self.bias, self.inputs = weight, bias, inputs
        self.outputs = torch.empty(len(inputs), len(weight)) if outputs is None else outputs
        self._dtype = compute_dtype(weight)

    @classmethod
    def before_loop(cls, weight: Tensor, bias: Tensor, inputs: Tensor) -> "_Layer":
        return cls(weight, bias, inputs, linear(inputs, weight, bias).float())

    def record(self, backward: bool) -> list[object]:
        return [*as_panels(self.weight if backward else self.weight.T), self.bias, self.outputs]

    def gradients(self) -> list[Tensor]:
        to_weight = product(self.outputs.to(self._dtype).T, self.inputs.to(self._dtype))
        return [to_weight.float(), self.outputs.sum(dim=0)]

    def to_inputs(self) -> Tensor:
        return product(self.outputs.to(self._dtype), self.weight.to(self._dtype)).float()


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
        loop, context.loop = (
            context.loop or context.kind(context.words, *context.saved_tensors),
            None,
        )
        return None, None, *loop.gradients(gradient)


class _EncoderLayer:
    def __init__(self, words: _Words, inputs: Tensor, *weights: Tensor) -> None:
        """For each direction, ``nn.GRU``'s two weights and two biases."""
        size = weights[1].shape[1]
        self._batch = words.batch(size, (torch.get_num_threads() + 1) // 2)
        self._directions = [
            (
                _Layer.before_loop(of_input, input_bias, inputs),
                _Layer(of_state, state_bias, torch.zeros(len(inputs), size)),
            )
            for of_input, of_state, input_bias, state_bias in (weights[:4], weights[4:])
        ]
        self._run("encoder_forward", states := torch.empty(2, len(inputs), size))
        self.results = (torch.cat([*states], dim=1),)

    def _run(self, name: str, states: Tensor) -> None:
        record: list[object] = []
        for (first, loop), own in zip(self._directions, states, strict=True):
            record += [*loop.record("backward" in name), first.outputs, loop.inputs, own]
        call(name, self._batch, record)

    def gradients(self, gradient: Tensor) -> list[Tensor]:
        self._run("encoder_backward", torch.stack(gradient.chunk(2, dim=1)))
        found = [self._directions[0][0].to_inputs().add_(self._directions[1][0].to_inputs())]
        for first, loop in self._directions:
            weights, biases = zip(first.gradients(), loop.gradients(), strict=True)
            found += [*weights, *biases]
        return found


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
        count, size = len(embeddings), start.shape[1]
        self._words, self._batch = words, words.batch(size, torch.get_num_threads())
        self._attentions = [tensors[at : at + 4] for at in range(8, len(tensors), 4)]
        self._weights = [torch.empty(count, mask.shape[1]) for _, _, mask, _ in self._attentions]
        before, halfway, mixed = torch.empty(3, count, size)
        before[words.starts[:-1]] = start
        self._contexts = torch.empty(count, 2, size) if len(self._attentions) > 1 else None
        self._layers = [
            _Layer.before_loop(tensors[0], tensors[1], embeddings),
            *map(_Layer, tensors[2:8:2], tensors[3:8:2], (before, halfway, mixed)),
        ]
        states, nothing = torch.empty(count, size), [[None] * 3] * len(self._attentions)
        self._run("decoder_forward", states, None, nothing)
        self.results = states, *(each.clone() for each in self._weights[::2])

    def _run(self, name: str, states: Tensor, to_mixed: Tensor | None, sums: list[list]) -> None:
        of_embedding, first, middle, second = self._layers
        record: list[object] = [(len(self._attentions) + 1) // 2]
        for layer in (first, middle, second):
            record += layer.record("backward" in name)
        record += [of_embedding.outputs, first.inputs, middle.inputs, self._contexts, second.inputs]
        record += [states, to_mixed]
        for (keys, values, mask, score), weights, own in zip(
            self._attentions, self._weights, sums, strict=True
        ):
            record += [mask.shape[1], keys, values, score, mask, weights, *own]
        call(name, self._batch, record)

    def gradients(self, gradient: Tensor) -> list[Tensor | None]:
        to_states = gradient.clone(memory_format=torch.contiguous_format)
        sums = [
            [torch.zeros_like(keys), torch.zeros_like(values), torch.zeros(len(mask), len(score))]
            for keys, values, mask, score in self._attentions
        ]
        self._run("decoder_backward", to_states, torch.zeros_like(to_states), sums)
        found: list[Tensor | None] = [self._layers[0].to_inputs()]
        found.append(to_states[self._words.starts[:-1]])
        for layer in self._layers:
            found += layer.gradients()
        for to_keys, to_values, to_score in sums:
            found += [to_keys, to_values, None, to_score.sum(dim=0)]
        return found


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
        shape = len(mask), present.shape[1], len(score)
        assert present.dtype == torch.bool and present.shape == shape[:2]
        assert not keys.numel() or keys.shape == values.shape == shape
        tensors += [each.contiguous() for each in (keys.float(), values.float(), present, score)]
    found = _Loop.apply(_Decoder, words, words.packed(embeddings).float(), start.float(), *tensors)
    return [words.padded(each) for each in found]
