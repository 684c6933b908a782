"""Turns the outcomes of a record's rows into what its form adds to it, or replaces in it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fairseq_mmt.captions.corrections.delivered import delivered_names
from fairseq_mmt.captions.formats.reading import WORDS, Slot
from fairseq_mmt.captions.formats.records import (
    Added,
    Change,
    Correction,
    Fields,
    TextWriter,
    Writer,
    added_names,
    cell_text,
)
from fairseq_mmt.captions.jobs.rows import Entry, Form
from fairseq_mmt.captions.requests import Outcome
from fairseq_mmt.common.json_text import json_text

Results = Iterable[tuple[Entry, Sequence[Outcome]]]
_Column = Sequence[tuple[Slot, Outcome]]  # one record's captions in one field
NOT_TRANSLATED = "[NOT TRANSLATED] "  # before a caption that failed, where no error has room
_SOURCE_DETAILS = ("size", "words", "regions")


class Delivery:
    """Writes outcomes in the output's format. ``with_details`` adds what ``--json`` shows."""

    def __init__(
        self, form: Form, writer: Writer, replace: bool = False, with_details: bool = False
    ) -> None:
        self.form, self.writer, self.with_details = form, writer, with_details
        self.replaces = replace or not writer.has_room
        self.kind = writer.kind + "-replaced" * (replace and writer.has_room)
        names = form.captions.columns.texts
        self.prefixes = [f"{name}_" for name in names] if len(names) > 1 else [""]
        added = (Added._make(prefix + name for name in Added()) for prefix in self.prefixes)
        self.added = [] if self.replaces else list(added)
        self._refilled: dict[int, Added] = {}  # the fields that the input has, by column

    def refill(self) -> None:
        """Where the input is itself an output, fills its added fields in place of adding more."""
        sample = next((record for record in self.form.file.records() if not record.error), None)
        if not sample or (sample.holder and sample.holder.keys):  # which can only gain fields
            return
        keys = self.form.captions.keys(sample.fields)
        for column, key in enumerate(keys):
            if names := delivered_names(sample.fields, key, len(keys) == 1):
                self._refilled[column] = names
        self.added = [names for at, names in enumerate(self.added) if at not in self._refilled]

    def write(self, results: Results, path: Path) -> None:
        self.writer.write(self._changes(results), added_names(self.added), path)

    def printed(self, results: Results, is_file: bool) -> Iterator[str]:
        assert isinstance(self.writer, TextWriter)
        return self.writer.printed(self._changes(results), added_names(self.added), is_file)

    def _changes(self, results: Results) -> Iterator[Change]:
        for entry, outcomes in results:
            replaced, added = dict[str, object](), dict[str, object]()
            for column, prefix in enumerate(self.prefixes):
                pairs = zip(entry.slots, outcomes, strict=True)
                captions = [(slot, outcome) for slot, outcome in pairs if slot.column == column]
                if self.replaces:
                    replaced |= self._replaced(captions)
                if names := self._refilled.get(column):
                    for name, value in self._refill_values(captions, names).items():
                        (replaced if name in entry.record.fields else added)[name] = value
                elif not self.replaces:
                    added |= self._added(captions, prefix, entry.record.fields)
            yield Change(entry.record, replaced, added)

    def _refill_values(self, captions: _Column, names: Added) -> Fields:
        """New values for the fields ``names``. None for a row with no caption, which stays."""
        if not any(outcome.text or outcome.error for _, outcome in captions):
            return {}
        values = self._added(captions, "", {}).values()
        is_flat = self.writer.kind == "workbook"  # which takes only text in a cell's place
        return dict(zip(names, map(cell_text, values) if is_flat else values, strict=True))

    def _replaced(self, captions: _Column) -> Fields:
        """The captions' field, translated. Among other data, a failed caption stays, marked."""
        first, keeps = captions[0][0], self.writer.has_room
        texts = [_text(outcome) or (_marked(slot) if keeps else "") for slot, outcome in captions]
        if keeps and texts == [slot.value for slot, _ in captions]:
            return {}
        if first.item is not None:
            return {first.key: texts}
        return {first.key: texts[0].split() if first.key == WORDS and keeps else texts[0]}

    def _added(self, captions: _Column, prefix: str, fields: Fields) -> Fields:
        by_caption = [self._fields(outcome) for _, outcome in captions]
        added = by_caption[0] if captions[0][0].item is None else _gathered(by_caption)
        # These describe the source again. Where the record has said the same, once is enough.
        for key in () if prefix else added.keys() & fields.keys():
            is_same = key in _SOURCE_DETAILS and json.loads(json_text(added[key])) == fields[key]
            if key == "image" or is_same:
                del added[key]
        return {prefix + key: value for key, value in added.items()}

    def _fields(self, outcome: Outcome) -> dict[str, object]:
        details = outcome.details if self.with_details else {}
        translation = _text(outcome) or (None if outcome.error else "")
        added = {"translation": translation, "error": outcome.error, "notes": [*outcome.notes]}
        return {**added, **details, **added}  # ours come first, and win


def _marked(slot: Slot) -> Any:
    if isinstance(slot.value, str) and slot.value.strip():
        return NOT_TRANSLATED + slot.value.removeprefix(NOT_TRANSLATED)
    return slot.value


def _text(outcome: Outcome) -> str:
    return Correction(outcome.text) if outcome.is_correction else outcome.text


def _gathered(by_caption: Sequence[Fields]) -> dict[str, object]:
    """Merges the fields of a list's captions. Errors and notes get their caption's number."""
    keys = dict.fromkeys(key for fields in by_caption for key in fields)
    numbered = list(enumerate(by_caption, 1))
    errors = (f"{number}: {fields['error']}" for number, fields in numbered if fields["error"])
    return {
        **{key: [fields.get(key) for fields in by_caption] for key in keys},
        "error": " ".join(errors) or None,
        "notes": [f"{number}: {note}" for number, fields in numbered for note in fields["notes"]],
    }
