"""A gate that decides, value by value, how much of the picture a word takes in."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory


class Gated(NamedTuple):
    states: Tensor  # (B, N, d)
    gates: Memory | None  # (B, N, d), masked to the words that have something to take in
    loss: Tensor | None = None  # the method's own, summed over the batch


class Gate(nn.Module):
    """``sigmoid(U text + V picture)``, and 0 where there is no picture."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.from_text = Linear(size, size)
        self.from_picture = Linear(size, size, bias=False)

    def forward(self, text: Tensor, picture: Tensor, present: Tensor) -> Memory:
        gates = torch.sigmoid(self.from_text(text) + self.from_picture(picture))
        return Memory(gates * present[..., None], present)
