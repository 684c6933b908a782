"""Hides source words (Caglayan et al. 2019) and drops pictures, in training or in a probe."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.examples import Example

COLOURS = frozenset(
    """aqua beige black blond blonde blue bronze brown burgundy crimson gold golden gray green grey
    khaki lavender magenta maroon navy orange pink purple red silver tan teal turquoise violet white
    yellow""".split()  # noqa: SIM905
)


class HiddenWords:
    """``colours``, the linked ``heads``, or with ``after-3`` all but the first three words."""

    def __init__(self, name: str, spellings: Sequence[str]) -> None:
        self.name = name.lower().replace("colors", "colours")
        if not re.fullmatch(r"colours|heads|after-[0-9]{1,4}", self.name):
            raise InputError(f"--hide-words must be colours, heads or like after-3, but is {name}.")
        self._is_colour = np.array([word.lower() in COLOURS for word in spellings])

    def __call__(self, example: Example) -> np.ndarray:
        if self.name == "heads":
            return example.heads
        if self.name == "colours":
            return np.flatnonzero(self._is_colour[example.words])
        return np.arange(int(self.name.removeprefix("after-")), len(example.words))


@dataclass(frozen=True)
class Hiding:
    always: HiddenWords | None = None
    head_rate: float = 0
    picture_rate: float = 0

    def __bool__(self) -> bool:
        return bool(self.always or self.head_rate or self.picture_rate)

    def apply(self, example: Example, seed: Sequence[int]) -> Example:
        """The example with words hidden or its picture dropped. Only the seed decides which."""
        if self.always:
            example = example.hiding(self.always(example))
        if not (self.head_rate or self.picture_rate):
            return example
        heads = example.heads
        draws = np.random.default_rng(seed).random(len(heads) + 1)
        example = example.hiding(heads[draws[1:] < self.head_rate])
        return example.without_picture() if draws[0] < self.picture_rate else example
