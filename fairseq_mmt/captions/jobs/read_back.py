"""Compares an output with the rows that were written, and makes edits of what the user changed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from fairseq_mmt.captions.corrections.edits import Edit
from fairseq_mmt.captions.corrections.identity import Identity, short_hash
from fairseq_mmt.captions.corrections.matching import matches, paired_in_order
from fairseq_mmt.captions.corrections.moved_lines import (
    Line,
    by_likeness,
    may_be_sorted,
    moved_count,
    placed,
)
from fairseq_mmt.captions.corrections.written import UNKNOWN_TEXT, Written, WrittenRow
from fairseq_mmt.captions.formats.records import CaptionFile
from fairseq_mmt.captions.jobs.delivery import Delivery
from fairseq_mmt.captions.jobs.outputs import NOTHING, output_rows, rest_when_replaced
from fairseq_mmt.common.errors import InputError

_NO_FIELD = UNKNOWN_TEXT  # the text of a row whose field for the translation is gone


class ReadBack:
    """Its ``rows`` are the written ones as the user left them, and then any that were added.

    With nothing ``written``, any translation may be a correction.
    """

    def __init__(
        self, delivery: Delivery, output: CaptionFile, written: Written | None, is_untouched: bool
    ) -> None:
        self._delivery, self._is_untouched = delivery, is_untouched
        self.rows = list(written.rows) if written else []
        self.has_other_changes = self.has_moved = False
        self._present = list(self._read(output))
        is_of_version_1 = written is not None and written.caption_keys is None
        if is_of_version_1:
            self._complete_version_1()
        if delivery.replaces:
            changed = self._changed_lines()
        else:
            pairs = self._pairs()
            changed = self._changed_fields(pairs)
            self._take_added_rows(pairs, is_known=written is not None)
        for at, text in self._without_sorted_column(changed).items():
            # In an untouched output, only a correction that version 1 kept no text of is news.
            if not is_untouched or self.rows[at].text == UNKNOWN_TEXT:
                self.rows[at] = _with_new_text(self.rows[at], text)
        if is_of_version_1 and delivery.replaces:
            self.rows = [*map(_without_unmarked_failure, self.rows)]

    def _read(self, output: CaptionFile) -> Iterator[WrittenRow]:
        rests = {NOTHING, *(row.rest for row in self.rows)}
        remarks = {NOTHING, *(row.remarks for row in self.rows)}
        for row in output_rows(self._delivery, output):
            if row.fault and row.rest not in rests:
                raise InputError(row.fault)
            self.has_other_changes |= row.rest not in rests or row.remarks not in remarks
            identity = self._delivery.form.identity(row.fields) if row.fields else Identity("")
            text = _NO_FIELD if row.text is None else row.text
            yield WrittenRow(identity, row.rest, row.remarks, text)

    def _complete_version_1(self) -> None:
        """Fills in texts and identities, of which version 1 stored a hash and the source."""
        texts = {UNKNOWN_TEXT + short_hash(row.text): row.text for row in self._present}
        texts[UNKNOWN_TEXT + short_hash("")] = ""
        identities = self._identities_in_input() if self._delivery.replaces else {}
        self.rows = [
            row._replace(
                text=texts.get(row.text, row.text),
                identity=identities.get((row.identity.source, row.rest), row.identity),
            )
            for row in self.rows
        ]

    def _identities_in_input(self) -> dict[tuple[str, str], Identity]:
        form, identities = self._delivery.form, {}
        for record, slots, rows in form.bare_entries():
            for slot, row in zip(slots, rows, strict=True):
                identity = form.identity(row.fields)
                rest = rest_when_replaced(self._delivery, record.fields, slot)
                identities[identity.source, rest] = identity
        return identities

    def _changed_lines(self) -> dict[int, str]:
        """New texts by row, in an output with no captions, whose other fields identify a row."""
        texts, groups = defaultdict[str, list[str]](list), defaultdict[str, list[int]](list)
        for row in self._present:
            texts[row.rest].append(row.text)
        for at, row in enumerate(self.rows):
            groups[row.rest].append(at)
        before, after = (
            [row.rest for row in rows if row.rest in groups and row.rest in texts]
            for rows in (self.rows, self._present)
        )
        lines = {rest: self._lines(groups[rest]) for rest in groups.keys() & texts.keys()}
        is_reordered = any(old != new for old, new in zip(before, after, strict=False))
        look_sorted = (may_be_sorted(lines[rest], texts[rest]) for rest in lines)
        may_be_reordered = is_reordered or all(look_sorted)
        changed: dict[int, str] = {}
        for rest in lines:
            if self._is_untouched:
                changed |= dict(zip(groups[rest], texts[rest], strict=False))
                continue
            placing = placed(lines[rest], texts[rest], may_be_reordered)
            self.has_moved |= placing.has_moved
            changed |= {groups[rest][at]: text for at, text in placing.texts.items()}
        return {at: text for at, text in changed.items() if text != self.rows[at].text}

    def _lines(self, indexes: Sequence[int]) -> list[Line]:
        return [Line(self.rows[at].text, self.rows[at].identity.source) for at in indexes]

    def _pairs(self) -> dict[int, int]:
        """Maps each row of an output that has captions to the written row that it is."""
        pairs: dict[int, int] = {}

        def unpaired() -> tuple[list[int], list[int]]:
            paired = {*pairs.values()}
            old = [at for at in range(len(self.rows)) if at not in paired]
            return old, [at for at in range(len(self._present)) if at not in pairs]

        keys: list[Callable[[WrittenRow], Hashable]] = [
            lambda row: (row.identity.source, row.rest, row.text),
            lambda row: (row.identity.source, row.rest),
            lambda row: row.rest,  # a row has another source once its pictures are found
        ]
        for key in keys:
            old, new = unpaired()
            pairs |= paired_in_order(
                ((at, key(self.rows[at])) for at in old),
                ((at, key(self._present[at])) for at in new),
            )
        # A spreadsheet alters other cells.
        old, new = unpaired()
        before = [self.rows[at].identity for at in old]
        for at, match in matches(before, [self._present[at].identity for at in new]).items():
            pairs[new[at]] = old[match.earlier]
        if all(present == written for present, written in pairs.items()):
            old, new = unpaired()
            for at in {*old} & {*new}:
                if self.rows[at].identity.source == self._present[at].identity.source:
                    pairs[at] = at
        return pairs

    def _changed_fields(self, pairs: dict[int, int]) -> dict[int, str]:
        changed = {}
        for present_at, at in pairs.items():
            present, row = self._present[present_at], self.rows[at]
            if not row.identity.whole:  # in version 1
                row = row._replace(identity=present.identity._replace(source=row.identity.source))
            self.rows[at] = row if present.remarks == row.remarks else row._replace(remarks=NOTHING)
            if present.text not in (row.text, _NO_FIELD):
                changed[at] = present.text
        return changed

    def _take_added_rows(self, pairs: dict[int, int], is_known: bool) -> None:
        not_corrections = {"", _NO_FIELD, *(row.text for row in self.rows if not row.edit)}
        for at, row in enumerate(self._present):
            if at not in pairs and row.text not in not_corrections:
                edit = Edit(text=row.text, is_edited=is_known, is_of_unknown_origin=not is_known)
                self.rows.append(row._replace(edit=edit))

    def _without_sorted_column(self, changed: dict[int, str]) -> dict[int, str]:
        """``changed``, less the texts that only moved because their column was sorted alone."""
        texts_of_caption = {(self.rows[at].identity.caption, self.rows[at].text) for at in changed}
        strangers = [
            text
            for at, text in changed.items()
            if text and (self.rows[at].identity.caption, text) not in texts_of_caption
        ]
        moved = moved_count((self.rows[at].text for at in changed), strangers)
        if moved < 2 or 2 * moved < len(changed):
            return changed
        self.has_moved, indexes = True, list(changed)
        placing = by_likeness(self._lines(indexes), list(changed.values()))
        return {indexes[at]: text for at, text in placing.texts.items()}


def _with_new_text(row: WrittenRow, text: str) -> WrittenRow:
    """The row with the user's text as an edit. An emptied one goes back to the translator."""
    edit = Edit(text=text, is_edited=True, picture_hash=row.identity.picture)
    return row._replace(text=text, edit=edit if text else None)


def _without_unmarked_failure(row: WrittenRow) -> WrittenRow:
    """Empties a row whose text is its caption, which is how version 1 left a failure."""
    is_caption = not row.edit and short_hash(row.text) == row.identity.caption
    return row._replace(text="") if is_caption else row
