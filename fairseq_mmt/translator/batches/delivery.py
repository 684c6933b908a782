"""Turns the outcomes of a record's rows into what its form adds to it, or replaces in it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from fairseq_mmt.sources.captions.reading import WORDS, Slot
from fairseq_mmt.sources.captions.records import (
    Added,
    Change,
    Correction,
    Fields,
    TextWriter,
    Writer,
)
from fairseq_mmt.support.json_text import json_text
from fairseq_mmt.translator.batches.rows import Entry, Form, Outcome

Results = Iterable[tuple[Entry, Sequence[Outcome]]]
_SOURCE_DETAILS = ("size", "words", "regions")


class Delivery:
    """``with_details`` adds all that is known about each translation."""

    def __init__(
        self, form: Form, writer: Writer, replace: bool = False, with_details: bool = False
    ) -> None:
        self.form, self.writer, self._with_details = form, writer, with_details
        self.replaces = replace or not writer.has_room
        self.kind = writer.kind + "-replaced" * (replace and writer.has_room)
        names = form.captions.columns.texts
        self.prefixes = [f"{name}_" for name in names] if len(names) > 1 else [""]
        added = (Added._make(prefix + name for name in Added()) for prefix in self.prefixes)
        self.added = [] if self.replaces else list(added)

    def write(self, results: Results, path: Path) -> None:
        self.writer.write(self._changes(results), self.added, path)

    def print(self, results: Results, stream: TextIO, is_file: bool) -> Iterator[None]:
        """Yields after each piece, so that the caller can stop."""
        assert isinstance(self.writer, TextWriter)
        for text in self.writer.printed(self._changes(results), self.added, is_file):
            stream.write(text)
            stream.flush()
            yield

    def _changes(self, results: Results) -> Iterator[Change]:
        for entry, outcomes in results:
            replaced, added = dict[str, Any](), dict[str, Any]()
            for column, prefix in enumerate(self.prefixes):
                pairs = zip(entry.slots, outcomes, strict=True)
                own = [(slot, outcome) for slot, outcome in pairs if slot.column == column]
                if self.replaces:
                    replaced |= self._replaced(own)
                else:
                    added |= self._added(own, prefix, entry.record.fields)
            yield Change(entry.record, replaced, added)

    def _replaced(self, own: Sequence[tuple[Slot, Outcome]]) -> dict[str, Any]:
        """Among other data, a caption that failed stays: an empty one might erase a product's."""
        first, keeps = own[0][0], self.writer.has_room
        if keeps and not any(outcome.text for _, outcome in own):
            return {}
        texts = [_text(outcome) or (slot.value if keeps else "") for slot, outcome in own]
        if first.item is not None:
            return {first.key: texts}
        return {first.key: texts[0].split() if first.key == WORDS and keeps else texts[0]}

    def _added(
        self, own: Sequence[tuple[Slot, Outcome]], prefix: str, fields: Fields
    ) -> dict[str, Any]:
        found = [self._fields(outcome) for _, outcome in own]
        added = found[0] if own[0][0].item is None else _gathered(found)
        # These describe the source again. Where the record has said the same, once is enough.
        for key in () if prefix else added.keys() & fields.keys():
            is_same = key in _SOURCE_DETAILS and json.loads(json_text(added[key])) == fields[key]
            if key == "image" or is_same:
                del added[key]
        return {prefix + key: value for key, value in added.items()}

    def _fields(self, outcome: Outcome) -> dict[str, Any]:
        translation = None if outcome.error else _text(outcome)
        added = {"translation": translation, "error": outcome.error, "notes": [*outcome.notes]}
        return {**added, **outcome.details, **added} if self._with_details else added


def _text(outcome: Outcome) -> str:
    return Correction(outcome.text) if outcome.is_correction else outcome.text


def _gathered(found: Sequence[Fields]) -> dict[str, Any]:
    """For a list of captions. Each error and note starts with its caption's number."""
    keys = dict.fromkeys(key for each in found for key in each)
    numbered = list(enumerate(found, 1))
    errors = (f"{number}: {each['error']}" for number, each in numbered if each["error"])
    return {
        **{key: [each.get(key) for each in found] for key in keys},
        "error": " ".join(errors) or None,
        "notes": [f"{number}: {note}" for number, each in numbered for note in each["notes"]],
    }
