"""Finds the translations that the user has changed in an output, and the rows they belong to."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.translator.batches.outputs import (
    WrittenRow,
    remarks_of,
    rest_of,
    short_hash,
    translation_of,
)
from fairseq_mmt.translator.batches.rows import ADDED, Fields, Form, Outcome, Row

# What a row of the output may have, or have renamed, and its row of the input need not.
_DETAILS = ("image", "size", "words", "regions", "tokens", "score", "without_picture", "changes")
_NOT_OWN = tuple(old + key for key in (*ADDED, *_DETAILS, "nbest") for old in ("", "old_"))


class _Earlier(NamedTuple):
    source: str
    own: str  # the hash of the user's own fields, which tells rows of one source apart
    correction: str | None


class Corrections:
    """``written`` is what the job wrote. Without it, any translation may be a correction."""

    def __init__(
        self, form: Form, kind: str, found: Sequence[Fields], written: Sequence[WrittenRow] | None
    ) -> None:
        self._is_sure = written is not None
        self.lines: set[int] = set()  # of the input, whose rows kept their correction
        if kind == "text":
            earlier = _by_position(found, written)
            self.has_other_changes = False
        else:
            earlier = _by_source(form, found, written or ())
            rests = {row.rest for row in written or ()}
            remarks = {short_hash(), *(row.remarks for row in written or ())}
            self.has_other_changes = any(
                rest_of(row) not in rests or remarks_of(row) not in remarks for row in found
            )
        self._texts = _matched(form, earlier)
        self.homeless = sum(each.correction is not None for each in earlier) - len(self._texts)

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
    form: Form, found: Sequence[Fields], written: Sequence[WrittenRow]
) -> list[_Earlier]:
    """Rows may have been sorted or deleted, and a spreadsheet alters other cells."""
    ours = {(row.source, row.translation) for row in written}
    corrected = {(row.source, row.rest) for row in written if not row.translation}
    earlier = []
    for fields in found:
        source, text = short_hash(*form.source(fields)), translation_of(fields)
        is_ours = (source, short_hash(text)) in ours and (source, rest_of(fields)) not in corrected
        correction = None if is_ours or not text.strip() else text
        earlier.append(_Earlier(source, rest_of(fields, _NOT_OWN), correction))
    return earlier


def _by_position(found: Sequence[Fields], written: Sequence[WrittenRow] | None) -> list[_Earlier]:
    """Plain text does not hold its sources, so only its order tells what a line translates."""
    if written is None:
        return []
    texts = [translation_of(fields) for fields in found]
    if any(text.strip() for text in texts[len(written) :]):
        raise InputError("it has more lines than were written")
    # An editor may drop the blank lines at the end.
    if any(row.translation != short_hash("") for row in written[len(texts) :]):
        raise InputError("it has fewer lines than were written")
    pairs = list(zip(texts, written, strict=False))
    changed = [at for at, (text, row) in enumerate(pairs) if short_hash(text) != row.translation]
    displaced = {written[at].translation for at in changed if texts[at].strip()}
    if sum(short_hash(texts[at]) in displaced for at in changed if texts[at].strip()) > 1:
        raise InputError("its lines have changed places")
    return [
        _Earlier(
            row.source, "", text if text.strip() and short_hash(text) != row.translation else None
        )
        for text, row in pairs
    ]


def _matched(form: Form, earlier: Sequence[_Earlier]) -> dict[int, str]:
    """The corrections by the input's line. Rows that are alike in all ways pair off first."""
    sources = {each.source for each in earlier if each.correction is not None}
    if not sources:
        return {}
    waiting = {at: each for at, each in enumerate(earlier) if each.source in sources}
    rows = {}
    for row in form.rows():
        if (source := short_hash(*form.source(row.fields))) in sources:
            rows[row.line] = (source, rest_of(row.fields, _NOT_OWN))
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
