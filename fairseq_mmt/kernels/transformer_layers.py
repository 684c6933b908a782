"""What fairseq's Transformer layers compute, with their weights, in fewer operations on a CPU.

States are (B, N, d) here: B sentences of N positions. Masks are (B, N), and true of real ones.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.kernels.dropout import dropped
from fairseq_mmt.kernels.products import linear
from fairseq_mmt.kernels.search_attention import SearchKeys
from fairseq_mmt.kernels.search_step import steps_natively

Layer = Any  # fairseq's layers and attentions have no types
_Read = Callable[[Tensor], Tensor]


def has_fast_layers(states: Tensor) -> bool:
    return states.is_cpu and kernels_on()


def has_fast_search(layers: nn.ModuleList, states: Tensor) -> bool:
    first: Layer = layers[0]
    return steps_natively(states) and not _rate(first.self_attn.dropout_module)


def encoder_pass(layers: Iterable[Layer], states: Tensor, mask: Tensor) -> Tensor:
    for layer in layers:
        read = partial(_read_itself, layer.self_attn, mask)
        states = _sublayer(layer, layer.self_attn_layer_norm, read, states)
        states = _sublayer(layer, layer.final_layer_norm, partial(_feed_forward, layer), states)
    return states


def decoder_pass(layers: Iterable[Layer], states: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
    """Over whole outputs. It gives no attention."""
    for layer in layers:
        read_past = partial(_read_itself, layer.self_attn, None)
        read_memory = partial(_read_memory, layer.encoder_attn, memory, mask)
        states = _decoder_layer(layer, read_past, read_memory, states)
    return states


class DecoderSearch:
    """The decoder's layers for the steps of one search, whose R rows share B sentences' memory."""

    def __init__(self, layers: Iterable[Layer], memory: Tensor, mask: Tensor) -> None:
        self._layers = [*layers]
        first = self._layers[0].self_attn
        self.keys = SearchKeys(mask, first.num_heads, first.scaling)
        for number, attention in enumerate(layer.encoder_attn for layer in self._layers):
            self.keys.add_source(number, *_projections(memory, attention.k_proj, attention.v_proj))

    def step(self, states: Tensor, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """(R, d) in and out, and the last layer's (R, N) attention."""
        self.keys.begin_step(sentences)
        for number, layer in enumerate(self._layers):
            reads = partial(self._read_past, number), partial(self._read_memory, number)
            states = _decoder_layer(layer, *reads, states)
        return states, self._weights.mean(dim=1)

    def _read_past(self, number: int, states: Tensor) -> Tensor:
        attention = self._layers[number].self_attn
        context = self.keys.read_past(number, *_own_projections(attention, states))
        return _projected(attention.out_proj, context)

    def _read_memory(self, number: int, states: Tensor) -> Tensor:
        attention = self._layers[number].encoder_attn
        context, self._weights = self.keys.read_source(number, _projected(attention.q_proj, states))
        return _projected(attention.out_proj, context)


def _rate(dropout: Layer) -> float:
    return dropout.p if dropout.training or dropout.apply_during_inference else 0.0


def _decoder_layer(layer: Layer, read_past: _Read, read_memory: _Read, states: Tensor) -> Tensor:
    states = _sublayer(layer, layer.self_attn_layer_norm, read_past, states)
    states = _sublayer(layer, layer.encoder_attn_layer_norm, read_memory, states)
    return _sublayer(layer, layer.final_layer_norm, partial(_feed_forward, layer), states)


def _sublayer(layer: Layer, norm: Layer, compute: _Read, states: Tensor) -> Tensor:
    change = compute(norm(states) if layer.normalize_before else states)
    states = states + dropped(change, _rate(layer.dropout_module))
    return states if layer.normalize_before else norm(states)


def _feed_forward(layer: Layer, states: Tensor) -> Tensor:
    inner = _projected(layer.fc1, states).relu()
    return _projected(layer.fc2, dropped(inner, _rate(layer.activation_dropout_module)))


def _projected(layer: nn.Linear, states: Tensor) -> Tensor:
    return linear(states, layer.weight, layer.bias)


def _projections(states: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
    """In training, as one product. A search keeps a copy of each matrix, so it gets no new ones."""
    if not torch.is_grad_enabled():
        return [_projected(layer, states) for layer in layers]
    weight, bias = map(torch.cat, zip(*((one.weight, one.bias) for one in layers), strict=True))
    return linear(states, weight, bias).chunk(len(layers), dim=-1)


def _own_projections(attention: Layer, states: Tensor) -> Sequence[Tensor]:
    return _projections(states, attention.q_proj, attention.k_proj, attention.v_proj)


def _read_itself(attention: Layer, mask: Tensor | None, states: Tensor) -> Tensor:
    return _attended(attention, _own_projections(attention, states), mask)


def _read_memory(attention: Layer, memory: Tensor, mask: Tensor, states: Tensor) -> Tensor:
    read = _projections(memory, attention.k_proj, attention.v_proj)
    return _attended(attention, [_projected(attention.q_proj, states), *read], mask)


def _attended(attention: Layer, projections: Sequence[Tensor], mask: Tensor | None) -> Tensor:
    """From queries, keys and values. With no mask, a position reads those up to itself."""
    exact = torch.promote_types(projections[0].dtype, torch.float32)
    queries, keys, values = (
        part.to(exact).unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)
        for part in projections
    )
    allowed, rate = None if mask is None else mask[:, None, None], _rate(attention.dropout_module)
    with torch.autocast("cpu", enabled=False):  # in bf16 it takes ten times as long
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, allowed, rate, is_causal=mask is None
        )
    return _projected(attention.out_proj, mixed.transpose(1, 2).flatten(2))
