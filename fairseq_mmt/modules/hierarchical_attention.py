"""A second attention that mixes the text's context with the picture's (Eq. 4-6)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import masked_softmax


class HierarchicalAttention(nn.Module):
    """The contexts arrive projected: the ``W`` of Eq. 4 and 6 is each attention's ``value``."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = Linear(size, size, bias=False)
        self.score = Linear(size, 1, bias=False)

    def mixer(self, present: Tensor) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
        """For a time loop over B rows. ``present`` (B, K) says which of K contexts each has."""
        query = self.query.repeated()

        def mix(states: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
            """(B, d) and (B, K, d) in, (B, d) and the (B, K) weights out."""
            scores = torch.tanh(contexts + query(states)[:, None]) @ self.score.weight[0]  # Eq. 4
            weights = masked_softmax(scores, present)  # Eq. 5
            return (weights[..., None].to(contexts.dtype) * contexts).sum(dim=1), weights  # Eq. 6

        return mix
