"""Finds which rows of a changed input are the rows that it had before."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from fairseq_mmt.captions.corrections.identity import Identity

_Key = TypeVar("_Key", bound=Hashable)
_Rows = Mapping[int, Identity]


class Match(NamedTuple):
    earlier: int  # the row's index among the earlier ones
    is_sure: bool = True  # if not, only its caption and picture say that it is that row


def matches(
    earlier: Sequence[Identity],
    now: Sequence[Identity],
    picture_at: Callable[[int], str] = lambda at: "",
) -> dict[int, Match]:
    """Maps indexes in ``now`` to earlier rows. A row's place never counts.

    Its caption must stay, and its picture must keep its name or its content. ``picture_at`` gives
    the hash of a present row's picture, and is asked only where that may have been renamed.
    """
    matched = _by_name(dict(enumerate(earlier)), dict(enumerate(now)))
    claimed = {match.earlier for match in matched.values()}
    lost = {
        at: _named_by_content(row, row.picture)
        for at, row in enumerate(earlier)
        if at not in claimed and row.picture
    }
    captions = {row.caption for row in lost.values()}
    new = {
        at: _named_by_content(row, picture_at(at))
        for at, row in enumerate(now)
        if at not in matched and row.caption in captions
    }
    return matched | _by_name(lost, new)


def paired_in_order(
    earlier: Iterable[tuple[int, Hashable]], now: Iterable[tuple[int, Hashable]]
) -> dict[int, int]:
    """Takes (index, key) pairs. Maps a key's n-th present index to its n-th earlier one."""
    queues = defaultdict[Hashable, deque[int]](deque)
    for at, key in earlier:
        queues[key].append(at)
    return {at: queue.popleft() for at, key in now if (queue := queues.get(key))}


def _named_by_content(row: Identity, picture: str) -> Identity:
    source = row.caption + picture
    return row._replace(source=source, whole=row.others and source + row.others)


def _by_name(earlier: _Rows, now: _Rows) -> dict[int, Match]:
    matched: dict[int, Match] = {}
    for rule in (_unchanged, _by_ids, _only_of_their_source):
        claimed = {match.earlier for match in matched.values()}
        matched |= {
            at: match
            for at, match in rule(earlier, now).items()
            if at not in matched and match.earlier not in claimed
        }
    return matched


def _unchanged(earlier: _Rows, now: _Rows) -> dict[int, Match]:
    """Matches rows that are alike in every cell. Identical ones pair off in order."""
    before, after = (
        [(at, row.whole) for at, row in rows.items() if row.whole] for rows in (earlier, now)
    )
    return {new: Match(old) for new, old in paired_in_order(before, after).items()}


def _by_ids(earlier: _Rows, now: _Rows) -> dict[int, Match]:
    """Matches rows by an id that no twin has. If a row has several such ids, all must agree."""
    before, after = (
        _unique(((row.source, cell), at) for at, row in rows.items() for cell in row.ids.split())
        for rows in (earlier, now)
    )
    pairs = {(after[key], before[key]) for key in before.keys() & after.keys()}
    by_earlier = _unique((old, new) for new, old in pairs)
    return {new: Match(old) for new, old in _unique(pairs).items() if old in by_earlier}


def _only_of_their_source(earlier: _Rows, now: _Rows) -> dict[int, Match]:
    before, after = (
        _unique((row.source, at) for at, row in rows.items()) for rows in (earlier, now)
    )
    return {after[key]: Match(before[key], is_sure=False) for key in before.keys() & after.keys()}


def _unique(pairs: Iterable[tuple[_Key, int]]) -> dict[_Key, int]:
    """The pairs whose key comes once."""
    listed = list(pairs)
    counts = Counter(key for key, _ in listed)
    return {key: value for key, value in listed if counts[key] == 1}
