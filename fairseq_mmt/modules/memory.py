"""What attention reads: a padded set of vectors for each sentence."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Memory(NamedTuple):
    states: Tensor  # (B, K, d): K words, regions or grid cells
    mask: Tensor  # (B, K), true where there is one


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis. A row with nothing in it gives zeros, not NaN."""
    lowest = torch.finfo(scores.dtype).min
    return torch.where(mask, scores, lowest).softmax(dim=-1) * mask


def normalized(features: Tensor) -> Tensor:
    """L2-normalised visual features, at the length that gives their values a mean square of 1.

    At length 1 the next layer would start nearly silent, and the L2 term would keep it so.
    """
    return functional.normalize(features.float(), dim=-1).mul_(features.shape[-1] ** 0.5)
