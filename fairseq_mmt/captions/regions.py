"""Takes regions as Python callers have them: as mappings, as ``Region``s, or from a result."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import accumulate

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.sentence import Region
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.retokenizing import letters


@dataclass(frozen=True, slots=True, eq=False)
class FoundRegion(Region):
    """A result's region. Its positions count the model's ``words``, where "man's" may be two."""

    words: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, region: Region, words: tuple[str, ...]) -> "FoundRegion":
        return cls(**_fields(region), words=words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and _fields(self) == _fields(other)

    def __hash__(self) -> int:
        return Region.__hash__(self)


def _fields(region: Region) -> dict:
    return {spec.name: getattr(region, spec.name) for spec in fields(Region)}


def plain_regions(regions: object, sentence: str) -> object:
    """The regions as JSON values, with positions among the words between spaces. Not checked."""
    if not isinstance(regions, list | tuple):
        return regions
    return [_plain_region(region, sentence) for region in regions]


def _plain_region(region: object, sentence: str) -> object:
    if isinstance(region, Region):
        record = _fields(region)
        if isinstance(region, FoundRegion):
            for key in ("tokens", "heads"):
                record[key] = _recounted(record[key], region.words, sentence.split())
        # With no heads the last token is one, as in a mapping.
        region = {key: value for key, value in record.items() if key != "heads" or value}
    if not isinstance(region, Mapping):
        return region
    return {str(key): plain(value) for key, value in region.items()}


def plain(value: object) -> object:
    """Turns tuples, ranges and NumPy values into the lists and numbers of JSON."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [item.item() if isinstance(item, np.generic) else item for item in value]
    return value


def _recounted(positions: Sequence[int], old: Sequence[str], new: Sequence[str]) -> list[int]:
    if list(old) == list(new):
        return list(positions)
    spelled = [letters(unescape(word)) for word in old]
    starts = [0, *accumulate(map(len, spelled))]
    ends = list(accumulate(len(letters(word)) for word in new))
    new_positions = []
    for position in positions:
        if position in range(len(old)) and not spelled[position]:
            continue
        at = bisect_right(ends, starts[position]) if position in range(len(old)) else len(new)
        if at == len(new) or spelled[position] not in letters(new[at]):
            raise InputError(
                "these regions are of another sentence's result. Give each as "
                '{"box": ..., "tokens": ...}, with the positions in this one.'
            )
        new_positions.append(at)
    return new_positions
