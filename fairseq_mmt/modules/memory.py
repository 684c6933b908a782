"""What attention reads: a padded set of vectors for each sentence."""

from typing import NamedTuple

import torch
from torch import Tensor

_TEXT_SCALE = 0.125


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
    features = features.to(torch.promote_types(features.dtype, torch.float32), copy=True)
    lengths = torch.linalg.vector_norm(features, dim=-1, keepdim=True).clamp_(min=1e-12)
    return features.mul_(features.shape[-1] ** 0.5 / lengths)


def on_text_scale(features: Tensor) -> Tensor:
    """Visual features with a mean of 0, at the size that the words' states have at the start.

    Any louder, and Eq. 5 shuts the picture out as noise before it has learnt anything.
    """
    features = features.to(torch.promote_types(features.dtype, torch.float32))
    size = features.shape[-1:]
    return torch.layer_norm(features, size, features.new_full(size, _TEXT_SCALE), eps=1e-12)
