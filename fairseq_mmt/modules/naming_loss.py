"""Teaches a region's vector to point at the word that names it."""

from torch import Tensor
from torch.nn import functional

_TEMPERATURE = 0.1


def naming_loss(seen: Tensor, words: Tensor) -> Tensor:
    """For the K linked heads of a batch, (K, d) each: every region picks its word among all K.

    This is InfoNCE (van den Oord et al. 2018), summed. The words stay as translation needs them.
    """
    seen, words = (functional.normalize(each, dim=-1) for each in (seen, words.detach()))
    return -functional.log_softmax((seen @ words.T).float() / _TEMPERATURE, dim=-1).trace()
