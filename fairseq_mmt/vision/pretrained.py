"""Loads published networks by name, and says in one line why that failed."""

import re
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

from torch import Tensor, nn

from fairseq_mmt.common.downloads import from_hub, quiet_transformers
from fairseq_mmt.common.files import fingerprint


def auto_load(auto_class: str, name: str, offline: bool) -> Any:
    """Loads ``name`` with one of transformers' Auto classes. A model's own code is never run."""
    import transformers

    auto = getattr(transformers, auto_class)
    return auto.from_pretrained(name, local_files_only=offline, trust_remote_code=False)


def load_pretrained(auto_class: str, name: str, flag: str) -> Any:
    return from_hub(name, flag, quiet_transformers()(partial(auto_load, auto_class, name)))


def _ordered_fingerprint(tensors: Iterable[Tensor]) -> str:
    return fingerprint(*(tensor.float().cpu().numpy().tobytes() for tensor in tensors))


class WeightFingerprints:
    """Identifies a network's weights, which transformers reorders from version to version.

    Checkpoints know a network by ``ordered``, so that is still what is recorded first.
    """

    def __init__(self, network: nn.Module) -> None:
        self._weights = network.state_dict()
        self.ordered = _ordered_fingerprint(self._weights.values())

    @cached_property
    def unordered(self) -> str:
        return fingerprint(sorted(_ordered_fingerprint([t]) for t in self._weights.values()))

    def matches(self, ordered: str | None, unordered: str | None) -> bool:
        """Whether recorded fingerprints are these. Old records lack ``unordered``."""
        if ordered == self.ordered or unordered:
            return ordered == self.ordered or unordered == self.unordered
        orders = (_in_version(list(self._weights), major) for major in (4, 5))
        return any(
            ordered == _ordered_fingerprint(map(self._weights.__getitem__, names))
            for names in orders
        )


def _in_version(names: list[str], major: int) -> list[str]:
    """The weights' names in the order of transformers 4 or 5. They differ in a ViT's layers."""
    moves = [(r"layernorm_(before|after)\.", r"(mlp|intermediate|output\.dense)\b")]
    moves.append((r"position_embeddings$", r"(distillation_token|register_tokens)$"))
    names = list(names)
    for early, late in moves:
        owners = {m[1] for name in names if (m := re.match(rf"(.*\.){early}", name))}
        for owner in owners:
            first, second = (
                [name for name in names if re.match(re.escape(owner) + part, name)]
                for part in ((early, late) if major == 5 else (late, early))
            )
            places = sorted(map(names.index, first + second))
            for place, name in zip(places, first + second, strict=True):
                names[place] = name
    return names
