"""Explicit grounding: a word's embedding is specified by a second, frozen vector (section 5)."""

import torch
from torch import Tensor, nn

from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory


def specifying_vectors(words: Memory, linked: Memory) -> Tensor:
    """A linked head gets its region's vector, and every other word its own pretrained one."""
    return torch.where(linked.mask[..., None], linked.states, words.states)


class Concatenation(nn.Module):
    def __init__(self, embed_size: int, vector_size: int) -> None:
        super().__init__()
        self.size = embed_size + vector_size

    def forward(self, embeddings: Tensor, vectors: Tensor) -> Tensor:
        return torch.cat([embeddings, vectors.to(embeddings.dtype)], dim=-1)


class Projection(nn.Module):
    def __init__(self, embed_size: int, vector_size: int) -> None:
        super().__init__()
        self.size = embed_size
        self.affine = Linear(vector_size, embed_size)

    def forward(self, embeddings: Tensor, vectors: Tensor) -> Tensor:
        return embeddings + self.affine(vectors)
