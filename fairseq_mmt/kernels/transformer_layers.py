"""What fairseq's Transformer layers compute, with their weights, in fewer operations on a CPU.

States are (B, N, d) here: B rows of N positions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.kernels.dropout import dropped
from fairseq_mmt.kernels.products import linear
from fairseq_mmt.kernels.search_attention import (
    Keys,
    PastKeys,
    SourceKeys,
    attended,
    future_bias,
    padding_bias,
    split_heads,
)

Layer = Any  # fairseq's layers and attentions have no types


def has_fast_layers(states: Tensor) -> bool:
    return states.is_cpu and kernels_on()


def encoder_pass(layers: nn.ModuleList, states: Tensor, mask: Tensor) -> Tensor:
    """The encoder's layers. The (B, N) mask is true of real positions."""
    for layer in layers:
        read = partial(_read_itself, layer.self_attn, padding_bias(mask))
        states = _sublayer(layer, layer.self_attn_layer_norm, read, states)
        states = _sublayer(layer, layer.final_layer_norm, partial(_feed_forward, layer), states)
    return states


class DecoderLayers:
    """The decoder's layers, over a whole output or over the steps of one search.

    ``memory`` and its ``mask`` are the encoder's, with a row for each sentence.
    """

    def __init__(self, layers: nn.ModuleList, memory: Tensor, mask: Tensor) -> None:
        self._layers: list[Layer] = [*layers]
        attentions = (layer.encoder_attn for layer in self._layers)
        keys = [Keys(*_heads(one, memory, one.k_proj, one.v_proj)) for one in attentions]
        self._source, self.past = SourceKeys(keys, mask), PastKeys()

    def run(self, states: Tensor, sentences: Tensor) -> Tensor:
        self._source.follow(sentences)
        for number, layer in enumerate(self._layers):
            for norm, compute in (
                (layer.self_attn_layer_norm, partial(self._read_past, number)),
                (layer.encoder_attn_layer_norm, partial(self._read_memory, number)),
                (layer.final_layer_norm, partial(_feed_forward, layer)),
            ):
                states = _sublayer(layer, norm, compute, states)
        return states

    def last_weights(self) -> Tensor:
        return self._source.last_weights()

    def _read_past(self, number: int, states: Tensor) -> Tensor:
        attention = self._layers[number].self_attn
        queries, *new = _own_heads(attention, states)
        future = future_bias(states.shape[1])
        mixed = self.past.read(number, queries, Keys(*new), future, *_scale_and_rate(attention))
        return _projected(attention.out_proj, mixed)

    def _read_memory(self, number: int, states: Tensor) -> Tensor:
        attention = self._layers[number].encoder_attn
        (queries,) = _heads(attention, states, attention.q_proj)
        mixed = self._source.read(number, queries, *_scale_and_rate(attention))
        return _projected(attention.out_proj, mixed)


def _rate(dropout: Layer) -> float:
    return dropout.p if dropout.training or dropout.apply_during_inference else 0.0


def _scale_and_rate(attention: Layer) -> tuple[float, float]:
    return attention.scaling, _rate(attention.dropout_module)


def _sublayer(
    layer: Layer, norm: Layer, compute: Callable[[Tensor], Tensor], states: Tensor
) -> Tensor:
    change = compute(norm(states) if layer.normalize_before else states)
    states = states + dropped(change, _rate(layer.dropout_module))
    return states if layer.normalize_before else norm(states)


def _projected(layer: nn.Linear, states: Tensor) -> Tensor:
    return linear(states, layer.weight, layer.bias)


def _feed_forward(layer: Layer, states: Tensor) -> Tensor:
    inner = _projected(layer.fc1, states).relu()
    return _projected(layer.fc2, dropped(inner, _rate(layer.activation_dropout_module)))


def _heads(attention: Layer, states: Tensor, *layers: nn.Linear) -> list[Tensor]:
    """Each layer's projection, as (B, heads, N, d / heads)."""
    # A search keeps a prepared copy of each matrix, so it must not be given new ones.
    if len(layers) > 1 and torch.is_grad_enabled():
        weight, bias = map(torch.cat, zip(*((one.weight, one.bias) for one in layers), strict=True))
        parts = [*linear(states, weight, bias).chunk(len(layers), dim=-1)]
    else:
        parts = [_projected(layer, states) for layer in layers]
    return [split_heads(part, attention.num_heads) for part in parts]


def _own_heads(attention: Layer, states: Tensor) -> list[Tensor]:
    return _heads(attention, states, attention.q_proj, attention.k_proj, attention.v_proj)


def _read_itself(attention: Layer, bias: Tensor, states: Tensor) -> Tensor:
    queries, *read = _own_heads(attention, states)
    mixed, _ = attended(queries, Keys(*read), bias, *_scale_and_rate(attention))
    return _projected(attention.out_proj, mixed)
