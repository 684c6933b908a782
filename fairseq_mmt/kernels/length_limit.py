"""fairseq's beam search, with a limit of length for each sentence."""

import torch
from fairseq.data import Dictionary
from fairseq.search import BeamSearch
from torch import Tensor


class LimitedBeamSearch(BeamSearch):
    """With the ``limit`` (a, b), a source of n tokens gets at most a * n + b.

    fairseq's own n is that of the longest source in the batch.
    """

    needs_src_lengths = True

    def __init__(self, words: Dictionary, limit: tuple[float, int] = (0, 0)) -> None:
        super().__init__(words)
        self._limit = limit

    def longest(self, source_lengths: Tensor) -> Tensor:
        return (self._limit[0] * source_lengths.double() + self._limit[1]).long()

    def step(self, step: int, lprobs: Tensor, scores: Tensor, *args: object) -> tuple[Tensor, ...]:
        if self._limit[0] and step:
            (ended,) = torch.nonzero(step >= self.longest(self.src_lengths), as_tuple=True)
            lprobs[ended, :, : self.eos] = lprobs[ended, :, self.eos + 1 :] = -torch.inf
        return super().step(step, lprobs, scores, *args)
