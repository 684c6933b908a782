"""Positions that a method puts before the words. B sentences have N words and K such positions."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.modules.gate import Gated
from fairseq_mmt.modules.memory import Memory


class Prefixed(NamedTuple):
    """What ``embed`` returns to have the encoder read more than the words."""

    prefix: Memory  # (B, K, d), of which the encoder skips what is masked
    words: Tensor | Gated  # (B, N, d)


class Embedded(NamedTuple):
    """Whatever ``embed`` has returned, in one form."""

    words: Tensor
    prefix: Memory | None = None
    gates: Memory | None = None
    loss: Tensor | None = None

    @classmethod
    def of(cls, result: "Tensor | Gated | Prefixed", before: Tensor, method: object) -> "Embedded":
        prefix, rest = result if isinstance(result, Prefixed) else (None, result)
        words, gates, loss = rest if isinstance(rest, Gated) else (rest, None, None)
        name, added = type(method).__name__, words.shape[1] - before.shape[1]
        if added > 0 and prefix is None and _ends_with(words, before):
            present = torch.ones(len(words), added, dtype=torch.bool, device=words.device)
            prefix, words = Memory(words[:, :added], present), words[:, added:]
        elif added:
            raise InputError(
                f"{name}.embed got {before.shape[1]} positions and returned {words.shape[1]}, so "
                "it is unclear which are words and which are padding. Keep one for each token, and "
                "return any further ones as extend.Prefixed(extend.Memory(prefix, mask), words)."
            )
        if prefix:
            check_memory(prefix, f"the prefix of {name}.embed", words.shape[-1])
        return cls(words, prefix, gates, loss)

    def joined(self, mask: Tensor) -> Memory:
        """(B, K + N, d), from the words' (B, N) mask."""
        if self.prefix is None:
            return Memory(self.words, mask)
        states = torch.cat([self.prefix.states.to(self.words.dtype), self.words], dim=1)
        return Memory(states, torch.cat([self.prefix.mask, mask], dim=1))


def _ends_with(longer: Tensor, words: Tensor) -> bool:
    end = longer[:, -words.shape[1] :]
    return end.shape == words.shape and torch.allclose(end, words.to(end.dtype), 0, 0, True)


def check_memory(memory: Memory, name: str, size: int | None = None) -> None:
    states, mask = memory
    is_paired = states.dim() == 3 and mask.shape == states.shape[:2] and mask.dtype == torch.bool
    if not is_paired or size not in (None, states.shape[-1]):
        raise InputError(
            f"{name} must have (B, K, {size or 'd'}) states and a (B, K) mask of torch.bool, but "
            f"has {tuple(states.shape)} and {tuple(mask.shape)} of {mask.dtype}."
        )


def without_gaps(layers: Callable[[Tensor, Tensor], Tensor], source: Memory) -> Tensor:
    """Runs ``layers`` with all padding moved to the right, and returns the order of ``source``."""
    embeddings, mask = source
    if not (mask[:, 1:] & ~mask[:, :-1]).any():
        return layers(embeddings, mask)
    order = (~mask).to(torch.int8).argsort(dim=1, stable=True)
    states = layers(embeddings.take_along_dim(order[..., None], 1), mask.gather(1, order))
    return states.take_along_dim(order.argsort(dim=1)[..., None], 1)
