"""What fairseq's Transformer layers compute, with their weights, in fewer operations on a CPU.

States are (B, N, d) here: B rows of N positions. A search has R rows for its B sentences.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.kernels.dropout import dropped
from fairseq_mmt.kernels.products import linear

Layer = Any  # fairseq's layers and attentions have no types


def has_fast_layers(states: Tensor) -> bool:
    return states.is_cpu and kernels_on()


class Keys(NamedTuple):
    """What one attention reads: (rows, heads, positions, d / heads) twice."""

    keys: Tensor
    values: Tensor

    def select(self, rows: Tensor) -> "Keys":
        return Keys(*(part.index_select(0, rows) for part in self))


def encoder_pass(layers: nn.ModuleList, states: Tensor, mask: Tensor) -> Tensor:
    """The encoder's layers. The (B, N) mask is true of real positions."""
    for layer in layers:
        read = partial(_read_itself, layer.self_attn, mask)
        states = _sublayer(layer, layer.self_attn_layer_norm, read, states)
        states = _sublayer(layer, layer.final_layer_norm, partial(_feed_forward, layer), states)
    return states


def memory_keys(layers: nn.ModuleList, memory: Tensor) -> list[Keys]:
    """What each layer of the decoder reads of the encoder's states."""
    attentions: list[Layer] = [layer.encoder_attn for layer in layers]
    return [Keys(*_heads(one, memory, one.k_proj, one.v_proj)) for one in attentions]


class DecoderPass:
    """The decoder's layers over a whole output, or over a search's next position.

    ``past`` has each layer's keys of the earlier positions, and is empty at the first.
    A sentence's rows lie side by side, and share its ``memories`` and its row of ``mask``.
    """

    def __init__(self, memories: Sequence[Keys], mask: Tensor, past: Sequence[Keys]) -> None:
        self._memories, self._mask, self._past = memories, mask, past
        self._queries = mask.new_empty(0)  # the latest layer's, of the memory
        self.keys: list[Keys] = []  # the next step's ``past``

    def run(self, layers: nn.ModuleList, states: Tensor) -> Tensor:
        for layer, memory in zip(layers, self._memories, strict=True):
            for norm, compute in (
                (layer.self_attn_layer_norm, partial(self._read_past, layer.self_attn)),
                (layer.encoder_attn_layer_norm, partial(self._read, layer.encoder_attn, memory)),
                (layer.final_layer_norm, partial(_feed_forward, layer)),
            ):
                states = _sublayer(layer, norm, compute, states)
        return states

    def last_weights(self, rows: int) -> Tensor:
        """The last layer's (R, T, N) attention to the memory, as the mean of its heads."""
        scores = self._queries @ self._memories[-1].keys.mT * self._queries.shape[-1] ** -0.5
        weights = scores.masked_fill(~self._mask[:, None, None], -torch.inf).softmax(dim=-1)
        return weights.mean(dim=1).view(rows, -1, self._mask.shape[1])

    def _read_past(self, attention: Layer, states: Tensor) -> Tensor:
        queries, *read = _own_heads(attention, states)
        if self._past:
            earlier = self._past[len(self.keys)]
            read = [torch.cat(pair, dim=2) for pair in zip(earlier, read, strict=True)]
        self.keys.append(Keys(*read))
        return _attended(attention, queries, self.keys[-1], is_causal=not self._past)

    def _read(self, attention: Layer, memory: Keys, states: Tensor) -> Tensor:
        by_sentence = states.reshape(len(self._mask), -1, states.shape[-1])
        (self._queries,) = _heads(attention, by_sentence, attention.q_proj)
        return _attended(attention, self._queries, memory, self._mask).view(states.shape)


def _rate(dropout: Layer) -> float:
    return dropout.p if dropout.training or dropout.apply_during_inference else 0.0


def _sublayer(
    layer: Layer, norm: Layer, compute: Callable[[Tensor], Tensor], states: Tensor
) -> Tensor:
    change = compute(norm(states) if layer.normalize_before else states)
    states = states + dropped(change, _rate(layer.dropout_module))
    return states if layer.normalize_before else norm(states)


def _feed_forward(layer: Layer, states: Tensor) -> Tensor:
    inner = linear(states, layer.fc1.weight, layer.fc1.bias).relu()
    inner = dropped(inner, _rate(layer.activation_dropout_module))
    return linear(inner, layer.fc2.weight, layer.fc2.bias)


def _heads(attention: Layer, states: Tensor, *layers: nn.Linear) -> list[Tensor]:
    """Each layer's projection, as (B, heads, N, d / heads)."""
    # A search keeps a prepared copy of each matrix, so it must not be given new ones.
    if len(layers) > 1 and torch.is_grad_enabled():
        weight, bias = map(torch.cat, zip(*((one.weight, one.bias) for one in layers), strict=True))
        parts = [*linear(states, weight, bias).chunk(len(layers), dim=-1)]
    else:
        parts = [linear(states, one.weight, one.bias) for one in layers]
    exact = torch.promote_types(parts[0].dtype, torch.float32)
    return [
        part.to(exact).unflatten(-1, (attention.num_heads, -1)).transpose(1, 2) for part in parts
    ]


def _own_heads(attention: Layer, states: Tensor) -> list[Tensor]:
    return _heads(attention, states, attention.q_proj, attention.k_proj, attention.v_proj)


def _read_itself(attention: Layer, mask: Tensor, states: Tensor) -> Tensor:
    queries, *read = _own_heads(attention, states)
    return _attended(attention, queries, Keys(*read), mask)


def _attended(
    attention: Layer,
    queries: Tensor,
    read: Keys,
    mask: Tensor | None = None,
    is_causal: bool = False,
) -> Tensor:
    allowed = None if mask is None else mask[:, None, None]
    with torch.autocast("cpu", enabled=False):  # in bf16 it takes ten times as long
        mixed = functional.scaled_dot_product_attention(
            queries, *read, allowed, _rate(attention.dropout_module), is_causal
        )
    out = attention.out_proj
    return linear(mixed.transpose(1, 2).flatten(2), out.weight, out.bias)
