"""The GRU's cell and additive attention for a step of a search, each as one compiled operation."""

import torch
from torch import Tensor

from fairseq_mmt.kernels.native import Array, call, runs_natively


def steps_natively(*tensors: Tensor) -> bool:
    return not torch.is_grad_enabled() and runs_natively(*tensors)


def compiled_cell(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    (rows, size), following = state.shape, state.new_empty(state.shape)
    projections = [Array(array.contiguous(), rows, 3 * size) for array in (from_input, from_state)]
    states = [Array(array, rows, size) for array in (state.contiguous(), following)]
    call("cells", rows, size, *projections, *states)
    return following


def compiled_read(
    keys: Tensor, values: Tensor, mask: Tensor, score: Tensor, queries: Tensor
) -> tuple[Tensor, Tensor]:
    """(B, K, H) twice, (B, K), (H,) and (B * Q, H) in. Contexts and (B * Q, K) weights out."""
    (sentences, length, size), beams = keys.shape, len(queries) // len(keys)
    rows = sentences * beams
    contexts, weights = keys.new_empty(rows, size), keys.new_empty(rows, length)
    arrays = [
        *(Array(array.contiguous(), sentences, length, size) for array in (keys, values)),
        Array(mask.contiguous(), sentences, length, dtype=torch.bool),
        Array(score.contiguous(), size),
        *(Array(array, rows, size) for array in (queries.contiguous(), contexts)),
        Array(weights, rows, length),
    ]
    call("reads", sentences, beams, length, size, *arrays)
    return contexts, weights
