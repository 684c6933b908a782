"""The loss that teaches a word to attend to its own regions (Eq. 10)."""

from typing import NamedTuple

import torch
from torch import Tensor

_IMPOSSIBLE = -1e30


class RegionScores(NamedTuple):
    """How a method rates each of M regions for each of N words."""

    scores: Tensor  # (B, N, M), before the softmax over regions
    region_mask: Tensor  # (B, M)

    def log_probabilities(self) -> Tensor:
        scores = torch.where(self.region_mask[:, None], self.scores.float(), _IMPOSSIBLE)
        return scores.log_softmax(dim=-1)


def grounding_loss(rated: RegionScores, linked: Tensor) -> tuple[Tensor, Tensor]:
    """Minus the log of the probability on a word's boxes together, summed over linked words.

    ``linked`` is (B, N, M). Also returns the number of those words.
    """
    linked = linked & rated.region_mask[:, None]
    on_own_boxes = torch.where(linked, rated.log_probabilities(), _IMPOSSIBLE).logsumexp(dim=-1)
    has_box = linked.any(dim=-1)
    return -torch.where(has_box, on_own_boxes, 0).sum(), has_box.sum()


def grounding_hits(rated: RegionScores, linked: Tensor) -> tuple[Tensor, Tensor]:
    """How many linked words rate one of their own regions highest, and how many there are."""
    linked = linked & rated.region_mask[:, None]
    best = rated.log_probabilities().argmax(dim=-1, keepdim=True)
    return linked.gather(-1, best).sum(), linked.any(dim=-1).sum()
