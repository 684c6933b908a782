"""The GRU's cell and additive attention for a step of a search, each as one compiled operation."""

import torch
from torch import Tensor

from fairseq_mmt.kernels.native import call, runs_natively


def steps_natively(*tensors: Tensor) -> bool:
    return not torch.is_grad_enabled() and runs_natively(*tensors)


def compiled_cell(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    assert from_input.shape == from_state.shape == (len(state), 3 * state.shape[1])
    given = [each.contiguous() for each in (from_input, from_state, state)]
    call("cells", *state.shape, *given, following := torch.empty(state.shape))
    return following


def compiled_read(
    keys: Tensor, values: Tensor, mask: Tensor, score: Tensor, queries: Tensor
) -> tuple[Tensor, Tensor]:
    """(B, K, H) twice, (B, K), (H,) and (B * Q, H) in. Contexts and (B * Q, K) weights out."""
    (sentences, length, size), (beams, rest) = keys.shape, divmod(len(queries), len(keys))
    assert not rest and queries.shape[1] == size and values.shape == keys.shape
    assert mask.dtype == torch.bool and mask.shape == keys.shape[:2]
    given = [each.contiguous() for each in (keys, values, mask, score, queries)]
    results = torch.empty(queries.shape), torch.empty(len(queries), length)
    call("reads", sentences, beams, length, size, *given, *results)
    return results
