"""Loads published networks by name, and says in one line why that failed."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from torch import Tensor, nn

from fairseq_mmt.common.downloads import from_hub, quiet_transformers
from fairseq_mmt.common.files import fingerprint


def load_pretrained(auto_class: str, name: str, flag: str) -> Any:
    """Through one of transformers' Auto classes. Code that comes with a model is never run."""
    import transformers

    def load(offline: bool) -> Any:
        with quiet_transformers():
            auto = getattr(transformers, auto_class)
            return auto.from_pretrained(name, local_files_only=offline, trust_remote_code=False)

    return from_hub(name, flag, load)


def weights_fingerprint(network: nn.Module) -> str:
    return _ordered_fingerprint(network.state_dict().values())


def _ordered_fingerprint(tensors: Iterable[Tensor]) -> str:
    return fingerprint(*(tensor.float().cpu().numpy().tobytes() for tensor in tensors))


class WeightFingerprints:
    """transformers renames and reorders a network's weights from one version to the next.

    Checkpoints know a network by ``ordered``, so that is still what is recorded first.
    """

    def __init__(self, network: nn.Module) -> None:
        self._weights = network.state_dict()
        self.ordered = _ordered_fingerprint(self._weights.values())

    @cached_property
    def unordered(self) -> str:
        return fingerprint(sorted(_ordered_fingerprint([each]) for each in self._weights.values()))

    def matches(self, ordered: str | None, unordered: str | None) -> bool:
        """A record from before ``unordered`` may be in the order of transformers 4 or of 5."""
        if ordered == self.ordered or unordered:
            return ordered == self.ordered or unordered == self.unordered
        orders = (_in_version(list(self._weights), major) for major in (4, 5))
        return any(
            ordered == _ordered_fingerprint(map(self._weights.__getitem__, names))
            for names in orders
        )


def _in_version(names: list[str], major: int) -> list[str]:
    """Version 5 moved a ViT layer's two norms before its MLP, and extra tokens after positions."""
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
