"""A file's captions as rows, each with its request to the translator."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fairseq_mmt.captions.corrections.identity import Identity, identity_of
from fairseq_mmt.captions.formats.columns import value_of
from fairseq_mmt.captions.formats.reading import Captions, Slot
from fairseq_mmt.captions.formats.records import CaptionRecord, Fields
from fairseq_mmt.captions.requests import Request
from fairseq_mmt.common.errors import InputError


class Row(NamedTuple):
    """One caption and its request, whose picture is a path, a file's bytes or a ``Url``."""

    line: int  # no other row of the job has it
    place: str  # within the input, for messages
    fields: Fields  # of its record, without that record's other captions
    text: str = ""  # the record as the user wrote it, in a form made of text
    request: Request | None = None  # a blank row has neither this nor an error
    error: str | None = None

    @property
    def is_blank(self) -> bool:
        return not self.request and not self.error


class Entry(NamedTuple):
    """A record, with a row for each of its slots."""

    record: CaptionRecord
    slots: list[Slot]
    rows: list[Row]


class Form:
    """An opened input, whatever its format, as entries and rows."""

    def __init__(self, captions: Captions) -> None:
        self.captions, self.file = captions, captions.file
        self.name, self.count = captions.file.name, captions.count

    @property
    def has_photographs(self) -> bool:
        """Whether any record that was read so far has a picture that is used."""
        return self.captions.pictures.are_used

    def rows(self) -> Iterator[Row]:
        return (row for entry in self.entries() for row in entry.rows if not row.is_blank)

    def source(self, fields: Fields) -> list[str]:
        """What a row asks for, in the user's words: its caption, its picture and its wishes."""
        slots = self.captions.slots(fields)
        return self.captions.source(fields, next((s for s in slots if s.key in fields), slots[0]))

    def identity(self, fields: Fields) -> Identity:
        """The hashes that identify the row with these fields, without its picture's content."""
        wishes = self.captions.columns.wishes(fields).values()
        return identity_of(fields, self.source(fields), wishes)

    def caption_keys(self) -> list[str]:
        """The keys that hold captions, in the first record that can be read."""
        sound = (record.fields for record in self.file.records() if not record.error)
        return self.captions.keys(next(sound, {}))

    def entries(self) -> Iterator[Entry]:
        for record, slots, rows in self.bare_entries():
            pairs = zip(rows, slots, strict=True)
            yield Entry(record, slots, [self._filled(row, record, slot) for row, slot in pairs])

    def bare_entries(self) -> Iterator[Entry]:
        """The entries without their requests, which saves looking for each picture."""
        line = 0
        for record in self.captions.records():
            slots, rows = self.captions.slots(record.fields), []
            for slot in slots:
                line = max(line + 1, record.line)
                row = Row(line, record.place, record.fields, record.text, error=record.error)
                rows.append(_alone(row, slot, slots))
            yield Entry(record, slots, rows)

    def _filled(self, row: Row, record: CaptionRecord, slot: Slot) -> Row:
        if row.error or self.captions.is_blank(record, slot):
            return row
        try:
            return row._replace(request=self._request(record.fields, slot))
        except InputError as error:
            return row._replace(error=str(error))

    def _request(self, fields: Fields, slot: Slot) -> Request:
        sentence, picture = slot.caption(), self.captions.pictures.of(fields)
        wishes = self.captions.columns.wishes(fields)
        regions, size = (None, None) if self.file.has_header else _boxes(fields, picture)
        text = sentence.lstrip(" ") if self.file.has_header else sentence
        return Request(text, picture, regions, size, wishes.get("gender"), wishes.get("formality"))


def _alone(row: Row, slot: Slot, slots: Sequence[Slot]) -> Row:
    if slot.item is None and len(slots) == 1:
        return row
    place = f'{row.place}, "{slot.key}"' + ("" if slot.item is None else f" {slot.item + 1}")
    return row._replace(place=place, fields=fields_of_slot(row.fields, slot, slots))


def fields_of_slot(fields: Fields, slot: Slot, slots: Sequence[Slot]) -> Fields:
    """A record's fields, with this caption and none of its others."""
    others = {other.key for other in slots}
    shared = {key: value for key, value in fields.items() if key not in others}
    return shared | {slot.key: slot.value}


def _boxes(fields: Fields, picture: object) -> tuple[Any, Any]:
    """A record's ``regions`` and ``size``. Refuses a misspelt key, which would be ignored."""
    for key, usual in (("images", "image"), ("region", "regions"), ("sizes", "size")):
        if (value := value_of(fields, key)) and value_of(fields, usual) is None:
            is_meant = _is_of_boxes(value) if key != "images" else not isinstance(value, str)
            if is_meant and (key != "images" or not picture):
                raise InputError(f'the key "{key}" must be spelled "{usual}".')
    regions, size = value_of(fields, "regions"), value_of(fields, "size")
    return regions, size if regions or _is_of_boxes(size) else None


def _is_of_boxes(value: object) -> bool:
    """Whether a value is geometry, unlike a shop's ``"size": "XL"`` or ``"region": "EU"``."""
    if isinstance(value, list):
        return not any(isinstance(item, str) for item in value)
    return isinstance(value, dict) and "box" in value
