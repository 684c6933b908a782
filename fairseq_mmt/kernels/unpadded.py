"""Leaves padding out of the work: one crowded picture pads every other in its batch."""

from collections.abc import Callable

import torch
from torch import Tensor

from fairseq_mmt.common.kernel_switch import kernels_on


def on_real_rows(layer: Callable[[Tensor], Tensor], rows: Tensor, mask: Tensor) -> Tensor:
    """``layer`` of (B, M, size) rows, and zeros where the (B, M) mask is false."""
    if not kernels_on():
        return layer(rows) * mask[..., None]
    real = layer(rows[mask])
    return real.new_zeros(*mask.shape, real.shape[-1]).index_put((mask,), real)


def on_real_pairs(
    score: Callable[[Tensor, Tensor, Tensor], Tensor],
    words: Tensor,
    regions: Tensor,
    affinity: Tensor,
    pairs: Tensor,
) -> Tensor:
    """``score(word, region, their affinity)`` as (B, N, M), and zeros where ``pairs`` is false.

    ``words`` are (B, N, size) and ``regions`` (B, M, size).
    """
    if not kernels_on():
        return score(words[:, :, None], regions[:, None], affinity[..., None]) * pairs
    sentence, word, region = torch.nonzero(pairs, as_tuple=True)
    _, word_count, region_count = pairs.shape
    scores = score(
        words.flatten(0, 1).index_select(0, sentence * word_count + word),
        regions.flatten(0, 1).index_select(0, sentence * region_count + region),
        affinity[sentence, word, region, None],
    )
    return scores.new_zeros(pairs.shape).index_put((sentence, word, region), scores)
