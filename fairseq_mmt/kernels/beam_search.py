"""fairseq's beam search, with a step that sorts a hundredth of the candidates."""

import torch
from fairseq.data import Dictionary
from fairseq.search import BeamSearch
from torch import Tensor

from fairseq_mmt.kernels.switch import kernels_on

_BLOCK = 64


class BlockBeamSearch(BeamSearch):
    """The k best words lie in the k blocks with the best maxima, and maxima are cheap to find.

    ``limit`` is a and b: a source of n tokens gets at most a * n + b. fairseq's own n is that of
    the longest source in the batch.
    """

    needs_src_lengths = True

    def __init__(self, words: Dictionary, limit: tuple[float, int] = (0, 0)) -> None:
        super().__init__(words)
        self._limit = limit

    def longest(self, source_lengths: Tensor) -> Tensor:
        return (self._limit[0] * source_lengths.double() + self._limit[1]).long()

    def step(self, step: int, lprobs: Tensor, scores: Tensor, *args: object) -> tuple[Tensor, ...]:
        sentences, beam, words = lprobs.shape
        if self._limit[0] and step:
            (ended,) = torch.nonzero(step >= self.longest(self.src_lengths), as_tuple=True)
            lprobs[ended, :, : self.eos] = lprobs[ended, :, self.eos + 1 :] = -torch.inf
        count = 2 * beam
        if not (lprobs.is_cpu and kernels_on()) or words < 2 * count * _BLOCK:
            return super().step(step, lprobs, scores, *args)
        # At the first step all rows of a sentence are the same.
        so_far = scores[:, :, step - 1] if step else lprobs.new_zeros(sentences, 1)
        rows, whole = lprobs[:, : so_far.shape[1]], words - words % _BLOCK
        maxima = rows[..., :whole].unflatten(-1, (-1, _BLOCK)).amax(dim=-1)
        if whole < words:
            maxima = torch.cat([maxima, rows[..., whole:].amax(dim=-1, keepdim=True)], dim=-1)
        blocks = (maxima + so_far[..., None]).flatten(1).topk(count).indices
        beams = (blocks // maxima.shape[-1]).repeat_interleave(_BLOCK, dim=1)
        tokens = ((blocks % maxima.shape[-1] * _BLOCK)[..., None] + torch.arange(_BLOCK)).flatten(1)
        totals = lprobs.flatten(1).gather(1, beams * words + tokens.clamp(max=words - 1))
        totals = (totals + so_far.gather(1, beams)).masked_fill_(tokens >= words, -torch.inf)
        best, chosen = totals.topk(count)
        return best, tokens.gather(1, chosen).clamp_(max=words - 1), beams.gather(1, chosen)
