"""The margin loss of Imagination (Elliott and Kádár 2017)."""

import torch
from torch import Tensor
from torch.nn import functional


def ranking_loss(imagined: Tensor, pictures: Tensor, margin: float) -> Tensor:
    """For K sentences, (K, F) each: every one must be nearer its own picture than any other's.

    The sum, over sentences i and pictures j ≠ i, of max(0, margin - cos(i, i) + cos(i, j)).
    """
    # bf16 would round a cosine by a twentieth of the usual margin.
    with torch.autocast(imagined.device.type, enabled=False):
        left, right = (functional.normalize(side.float(), dim=-1) for side in (imagined, pictures))
        cosines = left @ right.T  # (K, K)
    is_other = ~torch.eye(len(cosines), dtype=torch.bool, device=cosines.device)
    return ((margin - cosines.diagonal()[:, None] + cosines).relu() * is_other).sum()
