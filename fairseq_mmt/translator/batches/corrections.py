"""Finds the translations that the user has changed in an output, and the rows they belong to."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fairseq_mmt.sources.captions.records import CaptionFile
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.translator.batches.delivery import Delivery
from fairseq_mmt.translator.batches.outputs import (
    FoundRow,
    WrittenRow,
    found_rows,
    own_of,
    short_hash,
)
from fairseq_mmt.translator.batches.rows import Outcome, Row

_NOTHING, _NO_TEXT = short_hash(), short_hash("")


class _Earlier(NamedTuple):
    source: str
    own: str  # the hash of the user's own fields, which tells rows of one source apart
    correction: str | None


class Corrections:
    """``written`` is what the job wrote. Without it, any translation may be a correction."""

    def __init__(
        self, delivery: Delivery, output: CaptionFile, written: Sequence[WrittenRow] | None
    ) -> None:
        self._is_sure = written is not None
        self.lines: set[int] = set()  # of the input, whose rows kept their correction
        self.has_other_changes = False
        found = self._checked(found_rows(delivery, output), written or ())
        if delivery.replaces:
            earlier = _by_position(found, written or ())
        else:
            earlier = _by_source(delivery, found, written or ())
        self._texts = _matched(delivery, earlier)
        self.homeless = sum(each.correction is not None for each in earlier) - len(self._texts)

    def _checked(
        self, found: Iterable[FoundRow], written: Sequence[WrittenRow]
    ) -> Iterator[FoundRow]:
        rests = {_NOTHING, *(row.rest for row in written)}
        remarks = {_NOTHING, *(row.remarks for row in written)}
        for row in found:
            if row.fault and row.rest not in rests:
                raise InputError(row.fault)
            self.has_other_changes |= row.rest not in rests or row.remarks not in remarks
            yield row

    def applied(self, row: Row, outcome: Outcome) -> Outcome:
        text = self._texts.get(row.line)
        if text is None or (not self._is_sure and text.removeprefix("'") == outcome.text):
            return outcome
        self.lines.add(row.line)
        notes = []
        if not self._is_sure and not outcome.error:
            notes.append(
                "kept from the earlier output, where it may have been corrected. Empty it to get "
                f"the new translation: {outcome.text}"
            )
        return Outcome({**outcome.details, "translation": text, "notes": notes}, None, True)


def _by_source(
    delivery: Delivery, found: Iterable[FoundRow], written: Sequence[WrittenRow]
) -> list[_Earlier]:
    """Rows may have been sorted or deleted, and a spreadsheet alters other cells."""
    sources = {row.source for row in written}
    ours = {key + row.translation for row in written for key in (row.source, row.rest)}
    corrected = {(row.source, row.rest) for row in written if not row.translation}
    earlier = []
    for row in found:
        source = short_hash(*delivery.form.captions.source(row.fields, row.slot))
        # A row has another source once its pictures are found, or fetched.
        key = source if source in sources else row.rest
        is_ours = key + short_hash(row.translation) in ours and (source, row.rest) not in corrected
        correction = None if is_ours or not row.translation.strip() else row.translation
        earlier.append(_Earlier(source, own_of(delivery, row.fields, row.slot), correction))
    return earlier


def _by_position(found: Iterable[FoundRow], written: Sequence[WrittenRow]) -> list[_Earlier]:
    """For an output that does not hold its sources.

    Its other fields tell what a row translates and, among rows that share them, only their order.
    """
    texts, groups = defaultdict[str, list[str]](list), defaultdict[str, list[WrittenRow]](list)
    for row in found:
        texts[row.rest].append(row.translation)
    for each in written:
        groups[each.rest].append(each)
    return [
        each
        for rest, rows in groups.items()
        if rest in texts
        for each in _paired(texts[rest], rows)
    ]


def _paired(texts: Sequence[str], written: Sequence[WrittenRow]) -> Iterator[_Earlier]:
    if any(text.strip() for text in texts[len(written) :]):
        raise InputError("it has more lines than were written")
    # An editor may drop the blank lines at the end.
    if any(row.translation != _NO_TEXT for row in written[len(texts) :]):
        raise InputError("it has fewer lines than were written")
    pairs = list(zip(texts, written, strict=False))
    changed = [
        (text, row) for text, row in pairs if text.strip() and short_hash(text) != row.translation
    ]
    displaced = {row.translation for _, row in changed}
    if sum(short_hash(text) in displaced for text, _ in changed) > 1:
        raise InputError("its lines have changed places")
    for text, row in pairs:
        is_changed = text.strip() and short_hash(text) != row.translation
        yield _Earlier(row.source, row.rest, text if is_changed else None)


def _matched(delivery: Delivery, earlier: Sequence[_Earlier]) -> dict[int, str]:
    """The corrections by the input's line. Rows that are alike in all ways pair off first."""
    sources = {each.source for each in earlier if each.correction is not None}
    if not sources:
        return {}
    waiting = {at: each for at, each in enumerate(earlier) if each.source in sources}
    rows = {}
    for record, slots, own_rows in delivery.form.bare_entries():
        for slot, row in zip(slots, own_rows, strict=True):
            if (source := short_hash(*delivery.form.source(row.fields))) in sources:
                rows[row.line] = (source, own_of(delivery, record.fields, slot))
    texts = {}
    for parts in (2, 1):  # of (source, own)
        queues = defaultdict[object, deque[int]](deque)
        for at, each in waiting.items():
            queues[each[:parts]].append(at)
        for line, key in list(rows.items()):
            if queue := queues[key[:parts]]:
                del rows[line]
                if (correction := waiting.pop(queue.popleft()).correction) is not None:
                    texts[line] = correction
    return texts
