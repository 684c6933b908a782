"""Lets a method start from nothing, so that a pretrained model is whole before the first update."""

import torch
from torch import Tensor, nn

from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory, masked_softmax

# Adam moves a weight by about its rate in each update, which would take a gain too long to reach 1.
_PACE = 20
_KEY_SIZE = 64


class Gain(nn.Module):
    """A learnt factor for each value, which starts at 0."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(size))

    def forward(self, values: Tensor) -> Tensor:
        return values * (_PACE * self.weight)


class PictureReader(nn.Module):
    """A pretrained decoder has one memory, so each word attends to the picture's in its place."""

    def __init__(self, word_size: int, picture_size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(picture_size)
        self.query = Linear(word_size, _KEY_SIZE, bias=False)
        self.key = Linear(picture_size, _KEY_SIZE, bias=False)
        self.value = Linear(picture_size, word_size, bias=False)

    def forward(self, words: Tensor, picture: Memory) -> Tensor:
        """(B, N, d) and (B, K, l) in, (B, N, d) out."""
        states = self.norm(picture.states)
        scores = self.query(words) @ self.key(states).mT * _KEY_SIZE**-0.5
        weights = masked_softmax(scores, picture.mask[:, None]).to(states.dtype)
        return self.value(weights @ states) * picture.mask.any(dim=1)[:, None, None]
