"""Attends to words and regions together (Eq. 7-9), and scores each word's regions for Eq. 10."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairseq_mmt.kernels.products import Linear
from fairseq_mmt.modules.memory import Memory, masked_softmax, normalized


class Attended(NamedTuple):
    words: Tensor  # (B, d)
    regions: Tensor  # (B, l)
    region_scores: Tensor  # (B, N, M), before the softmax over regions


class RegionEncoder(nn.Module):
    """The "nonlinear transform" of pool5 features in section 4.2."""

    def __init__(self, feature_size: int, size: int) -> None:
        super().__init__()
        self.layer = Linear(feature_size, size)

    def forward(self, features: Memory) -> Memory:
        # One crowded picture pads every other, so only real regions go through the layer.
        real = torch.tanh(self.layer(normalized(features.states[features.mask])))
        states = real.new_zeros(*features.mask.shape, real.shape[-1])
        return Memory(states.index_put((features.mask,), real), features.mask)


class CoAttention(nn.Module):
    def __init__(self, word_size: int, region_size: int, size: int) -> None:
        super().__init__()
        self.bilinear = Linear(word_size, region_size, bias=False)
        self.from_words = Linear(word_size, size, bias=False)
        self.from_regions = Linear(region_size, size, bias=False)
        self.word_score = Linear(size, 1, bias=False)
        self.region_score = Linear(size, 1, bias=False)
        # Eq. 7 sums over both sizes. At Kaiming's scale its tanh would start saturated.
        nn.init.normal_(self.bilinear.weight, std=(word_size * region_size) ** -0.5)

    def forward(self, words: Memory, regions: Memory) -> Attended:
        """B sentences, N words, M regions: (B, N, d) and (B, M, l) in."""
        pairs = words.mask[:, :, None] & regions.mask[:, None, :]
        affinity = torch.tanh(self.bilinear(words.states) @ regions.states.mT) * pairs  # Eq. 7
        word_terms, region_terms = self.from_words(words.states), self.from_regions(regions.states)

        word_scores = self.word_score(torch.tanh(word_terms + affinity @ region_terms))
        word_weights = masked_softmax(word_scores.mT, words.mask[:, None])  # Eq. 8: (B, 1, N)
        region_scores = self.region_score(torch.tanh(region_terms + affinity.mT @ word_terms))
        region_weights = masked_softmax(region_scores.mT, regions.mask[:, None])  # Eq. 9

        return Attended(
            (word_weights @ words.states)[:, 0],
            (region_weights @ regions.states)[:, 0],
            self._scores_by_word(word_terms, region_terms, affinity, pairs),
        )

    def _scores_by_word(
        self, word_terms: Tensor, region_terms: Tensor, affinity: Tensor, pairs: Tensor
    ) -> Tensor:
        """Eq. 9 with one word's term in place of the sum over words, for the real pairs only."""
        sentence, word, region = pairs.nonzero(as_tuple=True)
        _, word_count, region_count = pairs.shape
        hidden = torch.addcmul(
            region_terms.flatten(0, 1).index_select(0, sentence * region_count + region),
            affinity[sentence, word, region, None],
            word_terms.flatten(0, 1).index_select(0, sentence * word_count + word),
        )
        scores = hidden.tanh_() @ self.region_score.weight[0]
        return scores.new_zeros(pairs.shape).index_put((sentence, word, region), scores)
