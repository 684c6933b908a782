"""Attends to words and regions together (Eq. 7-9), and scores each word's regions for Eq. 10."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from fairseq_mmt.kernels.dropout import Dropout
from fairseq_mmt.kernels.unpadded import on_real_pairs, on_real_rows
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory, masked_softmax, normalized, on_text_scale
from fairseq_mmt.modules.revisions import Revised

_LARGEST_AFFINITY = 2  # before its tanh


class Attended(NamedTuple):
    words: Tensor  # (B, d)
    regions: Tensor  # (B, l)
    region_scores: Tensor  # (B, N, M), before the softmax over regions


class RegionEncoder(Revised):
    """The "nonlinear transform" of pool5 features in section 4.2."""

    def __init__(self, feature_size: int, size: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.layer = Linear(feature_size, size)

    def forward(self, features: Memory) -> Memory:
        return Memory(on_real_rows(self._encode, *features), features.mask)

    def _encode(self, features: Tensor) -> Tensor:
        if self.equations == 1:
            return torch.tanh(self.layer(normalized(features)))
        return torch.tanh(self.layer(self.dropout(on_text_scale(features))))


class CoAttention(Revised):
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
        affinity = self.affinity(words.states, regions.states) * pairs
        word_terms, region_terms = self.from_words(words.states), self.from_regions(regions.states)

        word_scores = self.word_score(torch.tanh(word_terms + affinity @ region_terms))
        word_weights = masked_softmax(word_scores.mT, words.mask[:, None])  # Eq. 8: (B, 1, N)
        region_scores = self.region_score(torch.tanh(region_terms + affinity.mT @ word_terms))
        region_weights = masked_softmax(region_scores.mT, regions.mask[:, None])  # Eq. 9

        return Attended(
            (word_weights @ words.states)[:, 0],
            (region_weights @ regions.states)[:, 0],
            on_real_pairs(self._pair_score, word_terms, region_terms, affinity, pairs),
        )

    def affinity(self, words: Tensor, regions: Tensor) -> Tensor:
        """Eq. 7, on vectors of a fixed length. Left free, they grow until the tanh saturates."""
        words = self.bilinear(words)
        if self.equations > 1:
            words = _LARGEST_AFFINITY * normalize(words, dim=-1, eps=1e-4)
            regions = normalize(regions, dim=-1, eps=1e-4)
        return torch.tanh(words @ regions.mT)

    def _pair_score(self, word_term: Tensor, region_term: Tensor, affinity: Tensor) -> Tensor:
        """Eq. 9 with one word's term in place of the sum over words."""
        return torch.addcmul(region_term, affinity, word_term).tanh_() @ self.region_score.weight[0]
