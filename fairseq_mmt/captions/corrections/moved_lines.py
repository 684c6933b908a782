"""Matches the lines of an edited output to their rows, where only their order tells them apart.

A line that was written is known by its text, wherever it stands. A corrected line is known by its
place while no line has moved, and otherwise only by its likeness to the line that it replaces.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from fairseq_mmt.captions.corrections.matching import paired_in_order
from fairseq_mmt.captions.corrections.written import UNKNOWN_TEXT

_LEAST_LIKENESS = 0.5  # the cosine of two lines' sets of three-letter pieces
_LEAST_LEAD = 0.2  # over the next likeliest pairing of either line
_MOST_COMPARISONS = 2_000_000


class Line(NamedTuple):
    text: str
    source: str  # lines with the same one may trade places, and no harm is done


class Placing(NamedTuple):
    texts: dict[int, str]  # what has taken the place of a written line, by that line's index
    has_moved: bool  # if so, some new lines may have got no row


def placed(written: Sequence[Line], texts: Sequence[str], may_be_reordered: bool) -> Placing:
    """Finds which of the output's present ``texts`` correct which ``written`` lines.

    ``may_be_reordered`` says that the output may have been sorted, although no line here shows it.
    """
    old_texts = [line.text for line in written]
    # An editor may drop blank lines at the end, or add some.
    if any(old_texts[len(texts) :]):  # a correction may resemble a deleted line more than its own
        return Placing({}, True)
    if any(texts[len(written) :]):
        return by_likeness(written, texts)
    pairs = enumerate(zip(old_texts, texts, strict=False))
    changed = {at: new for at, (old, new) in pairs if old != new}
    if not changed or len(written) == 1:
        return Placing(changed, False)
    if moved_count([old_texts[at] for at in changed], changed.values()):
        return by_likeness(written, texts)
    # Corrected lines may have traded places with each other, and left all others where they were.
    likely = by_likeness(written, texts).texts
    confirmed = {at: text for at, text in likely.items() if changed.get(at) == text}
    unconfirmed = {at for at, text in changed.items() if text and at not in confirmed}
    has_rivals = len(unconfirmed) > 1 or bool(unconfirmed & _look_alikes(written))
    if confirmed != likely or (has_rivals and may_be_reordered):
        return Placing(confirmed, True)
    return Placing(changed, False)


def moved_count(old_texts: Iterable[str], new_texts: Iterable[str]) -> int:
    """How many of the texts that left some rows have turned up in others of them."""
    return (Counter(old_texts) & Counter(new_texts)).total()


def by_likeness(written: Sequence[Line], texts: Sequence[str]) -> Placing:
    """Places each new text that is plainly a correction of one line which is gone."""
    known = paired_in_order(enumerate(line.text for line in written), enumerate(texts))
    new_texts = [text for at, text in enumerate(texts) if text and at not in known]
    vacant = sorted({*range(len(written))} - {*known.values()})
    if len(new_texts) * len(vacant) > _MOST_COMPARISONS or not vacant:
        return Placing({}, True)
    old_pieces = [_pieces(written[at].text) for at in vacant]
    likeness = [[_cosine(new, old) for old in old_pieces] for new in map(_pieces, new_texts)]
    best_texts = [_clear_best(column) for column in zip(*likeness, strict=True)]
    look_alikes, texts_by_row = _look_alikes(written), {}
    for at, best in enumerate(map(_clear_best, likeness)):
        if best is not None and best_texts[best] == at and vacant[best] not in look_alikes:
            texts_by_row[vacant[best]] = new_texts[at]
    return Placing(texts_by_row, True)


def _clear_best(scores: Sequence[float]) -> int | None:
    best, second = sorted([*scores, 0], reverse=True)[:2]
    is_clear = best >= _LEAST_LIKENESS and best - second >= _LEAST_LEAD
    return scores.index(best) if is_clear else None


def _pieces(text: str) -> set[str]:
    padded = f" {text.casefold()} "
    return {padded[at : at + 3] for at in range(len(text))}


def _cosine(pieces: set[str], other: set[str]) -> float:
    return len(pieces & other) / (math.sqrt(len(pieces) * len(other)) or 1)


def _look_alikes(written: Sequence[Line]) -> set[int]:
    """The indexes of lines with the same text as another caption's, which cannot be told apart."""
    sources = defaultdict[str, set[str]](set)
    for line in written:
        sources[line.text].add(line.source)
    return {at for at, line in enumerate(written) if len(sources[line.text]) > 1}


def may_be_sorted(written: Sequence[Line], texts: Sequence[str]) -> bool:
    """Whether the lines that are still in their places stand as some editor would sort them."""
    # Version 1 kept no text to compare a correction with, so there it has the benefit of the doubt.
    pairs = zip((line.text for line in written), texts, strict=False)
    stayed = [new for old, new in pairs if new == old or old.startswith(UNKNOWN_TEXT)]
    keys = (stayed, [*map(str.casefold, stayed)], [*map(_letters, stayed)])
    return any(
        key == sorted(key, reverse=is_falling) for key in keys for is_falling in (False, True)
    )


def _letters(text: str) -> str:
    """Roughly what a sort by a language's rules compares."""
    return "".join(filter(str.isalnum, normalize("NFD", text.casefold())))
