"""Teaches a region's vector to point at the word that names it."""

from torch import Tensor
from torch.nn import functional

_TEMPERATURE = 0.1


def naming_loss(regions: Tensor, words: Tensor) -> Tensor:
    """For the K linked heads of a batch, (K, d) each: every region picks its word among all K.

    This is InfoNCE (van den Oord et al. 2018), summed. The words stay as translation needs them.
    """
    regions, words = (functional.normalize(side, dim=-1) for side in (regions, words.detach()))
    return -functional.log_softmax((regions @ words.T).float() / _TEMPERATURE, dim=-1).trace()
