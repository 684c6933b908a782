"""A bidirectional GRU whose time loop shares one product for each matrix's gradient."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from fairseq_mmt.kernels.precision import compute_dtype
from fairseq_mmt.kernels.products import linear, repeated

# From the projections of the input and of the state, and the state, to the next state.
Update = Callable[[Tensor, Tensor, Tensor], Tensor]


def unrolled_gru(gru: nn.GRU, update: Update, embeddings: Tensor, mask: Tensor) -> Tensor:
    """What ``gru`` gives for the packed sentences. (B, N, size) and (B, N) in, (B, N, 2H) out."""
    states = embeddings.transpose(0, 1).to(compute_dtype(gru.all_weights[0][0]))  # (N, B, size)
    for layer in range(gru.num_layers):
        directions = [_direction(gru, update, states, mask, layer, back) for back in (False, True)]
        states = torch.cat(directions, dim=-1)
    return states.transpose(0, 1) * mask[..., None]


def _direction(
    gru: nn.GRU, update: Update, inputs: Tensor, mask: Tensor, layer: int, backwards: bool
) -> Tensor:
    input_weight, state_weight, input_bias, state_bias = gru.all_weights[2 * layer + backwards]
    from_inputs = linear(inputs, input_weight, input_bias).unbind()
    project_state = repeated(state_weight.T, state_bias)
    state = inputs.new_zeros(len(mask), gru.hidden_size)
    shortest = int(mask.sum(dim=1).min())
    positions = range(len(inputs))
    states = []
    for position in reversed(positions) if backwards else positions:
        state = update(from_inputs[position], project_state(state), state)
        if backwards and position >= shortest:
            state = state * mask[:, position, None]
        states.append(state)
    return torch.stack(states[::-1] if backwards else states)
