"""Finds which rows of a changed input are the rows that it had before."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_ID_COLUMN = re.compile(
    r"(?i:(\b|_)((img|sent|coco|uu|gu)?id|sku|ean|gtin|isbn|handle|slug|key|code|number|nr|no))\W*$"
    r"|[a-z]I[dD]$"
)


class Identity(NamedTuple):
    source: str  # a hash of the caption, the picture's name and the wishes
    cells: Mapping[str, str]  # a hash for each column, but none for those of the source
    whole: str  # a hash of the caption and all cells, whether or not their pictures are found


class Match(NamedTuple):
    earlier: int
    is_sure: bool = True


def matches(earlier: Sequence[Identity], now: Sequence[Identity]) -> dict[int, Match]:
    """By place in ``now``. A row's place never counts, and a changed row must keep its source."""
    found = _unchanged(earlier, now)
    for rule in (_by_ids, _only_of_their_source):
        taken = {match.earlier for match in found.values()}
        found |= {
            at: match
            for at, match in rule(earlier, now).items()
            if at not in found and match.earlier not in taken
        }
    return found


def _unchanged(earlier: Sequence[Identity], now: Sequence[Identity]) -> dict[int, Match]:
    """Rows that are alike in every cell cannot be told apart, and pair off in order."""
    queues = defaultdict[str, deque[int]](deque)
    for at, row in enumerate(earlier):
        queues[row.whole].append(at)
    return {
        at: Match(queue.popleft()) for at, row in enumerate(now) if (queue := queues[row.whole])
    }


def _by_ids(earlier: Sequence[Identity], now: Sequence[Identity]) -> dict[int, Match]:
    """By an id that no other row of that source has. If there are several, all must agree."""
    before, after = (
        _unique((each, at) for at, row in enumerate(rows) for each in _ids(row))
        for rows in (earlier, now)
    )
    pairs = {(after[each], before[each]) for each in before.keys() & after.keys()}
    by_earlier = _unique((old, new) for new, old in pairs)
    return {new: Match(old) for new, old in _unique(pairs).items() if old in by_earlier}


def _ids(row: Identity) -> list[object]:
    """Not any value, since two rows may well have traded their prices."""
    own = frozenset(column for column, value in row.cells.items() if not value)
    named = (cell for cell in row.cells.items() if cell[1] and _ID_COLUMN.search(cell[0]))
    return [(row.source, own, cell) for cell in named]


def _only_of_their_source(earlier: Sequence[Identity], now: Sequence[Identity]) -> dict[int, Match]:
    """If a cell differs, it may be another product with the same caption and picture."""
    before, after = (
        _unique((row.source, at) for at, row in enumerate(rows)) for rows in (earlier, now)
    )
    found = {}
    for source in before.keys() & after.keys():
        old, new = earlier[before[source]].cells, now[after[source]].cells
        is_sure = all(old[column] == new[column] for column in old.keys() & new.keys())
        found[after[source]] = Match(before[source], is_sure)
    return found


def _unique(pairs: Iterable[tuple[object, int]]) -> dict:
    """Those whose key comes once."""
    listed = list(pairs)
    counts = Counter(key for key, _ in listed)
    return {key: value for key, value in listed if counts[key] == 1}
