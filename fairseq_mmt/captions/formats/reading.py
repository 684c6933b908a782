"""The captions in a file's records, whatever its form."""

from collections.abc import Iterator
from typing import NamedTuple

from fairseq_mmt.captions.formats.columns import Columns, as_text, key_of, listed, same_name
from fairseq_mmt.captions.formats.json_leaves import dotted_keys
from fairseq_mmt.captions.formats.pictures import Pictures, unusable
from fairseq_mmt.captions.formats.records import (
    CaptionFile,
    CaptionRecord,
    Fields,
    Tell,
    Uncomputed,
)
from fairseq_mmt.common.errors import InputError, warn

WORDS = "words"  # a corpus's own lines hold their sentence as a list of these


class Slot(NamedTuple):
    """Where in a record a caption stands."""

    column: int  # among those that are translated
    key: str
    item: int | None  # where the field is a list of captions
    value: object

    def caption(self) -> str:
        if isinstance(self.value, Uncomputed) or not isinstance(self.value, str):
            raise unusable(self.key, self.value, "text", "--text-column")
        return self.value


class Captions:
    """Finds the captions in a file. It reads all records first, to refuse a bad file at once."""

    def __init__(self, file: CaptionFile, columns: Columns, tell: Tell = warn) -> None:
        self.file, self.columns, self._tell = file, columns, tell
        self.pictures = Pictures(file, columns)
        self.remarks: list[str] = []  # about the whole file
        self.count: int | None = None
        self._unseen = columns.by_flag()
        self._left_empty, self._first_empty = 0, ""  # of the one column that a flag names
        self._caption_keys: dict[str, None] = {}  # that have held captions so far
        if not file.is_read_once:
            self._survey()

    def _survey(self) -> None:
        self.count, sample = 0, None
        for record in self.file.records():
            try:
                self._look_at(record)
            except InputError as error:
                raise InputError(f"{self.file.name}, {record.place}: {error}") from None
            self.count += sum(not self.is_blank(record, slot) for slot in self.slots(record.fields))
            sample = sample or (None if record.error else record)
        if sample:
            self._check(sample)
        self._tell_of_keys()
        self._tell_of_empty_rows()

    def _check(self, sample: CaptionRecord) -> None:
        name = self.file.name
        keys = listed(sample.fields if self.file.has_header else dotted_keys(sample.fields))
        for message in self._missing_keys():
            raise InputError(f"{message} There are: {keys}.")
        if not self._caption_keys:
            raise InputError(
                f'{name}, {sample.place}: no key is named "sentence", "caption", "text" or "alt". '
                f"There are: {keys}. Choose one with --text-column."
            )
        if self.file.has_header:
            try:
                self.pictures.key(sample.fields)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            has_others = len(sample.fields) > len(self._caption_keys)
            if has_others and not self.pictures.keys and not self.pictures.remarks():
                self._say(
                    f'{name} has no column "image", so no photograph is used. If another column '
                    "names them, pass --image-column."
                )

    def _look_at(self, record: CaptionRecord) -> None:
        if record.error:
            return
        fields, keys = record.fields, self.keys(record.fields)
        if self.file.caption_key not in fields:
            self.columns.check_one_candidate(fields)
        self._unseen = [(flag, key) for flag, key in self._unseen if key_of(fields, key) is None]
        self._caption_keys.update((key, None) for key in keys if key in fields)
        self.pictures.look_at(fields, keys)
        is_named_alone = len(self.columns.texts) == 1 and keys[0] in fields
        if is_named_alone and not as_text(fields[keys[0]]).strip() and any(fields.values()):
            self._left_empty += 1
            self._first_empty = self._first_empty or record.place

    def _missing_keys(self) -> Iterator[str]:
        for flag, key in self._unseen:
            yield f'nothing in {self.file.name} has the key "{key}". Check {flag}.'

    def _tell_of_keys(self) -> None:
        for key in () if self.columns.texts else self._caption_keys:
            if key not in (self.file.caption_key, WORDS) and not same_name(key, "sentence"):
                self._say(f'{self.file.name}: the captions are taken from "{key}".')
        for remark in (*self.file.remarks, *self.pictures.remarks()):
            self._say(remark)

    def _tell_of_empty_rows(self) -> None:
        if self._left_empty:
            self._say(
                f'{self.file.name}: rows with an empty "{self.columns.texts[0]}" are passed over '
                f"({self._left_empty:,} in all; the first is {self._first_empty})."
            )

    def _say(self, remark: str) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)
            self._tell(remark)

    def records(self) -> Iterator[CaptionRecord]:
        if not self.file.is_read_once:
            yield from self.file.records()
            return
        for record in self.file.records():
            try:
                self._look_at(record)
            except InputError as error:
                record = record._replace(error=str(error))
            self._tell_of_keys()
            yield record
        for message in self._missing_keys() if self._caption_keys else ():
            self._say(message)
        self._tell_of_empty_rows()

    def keys(self, fields: Fields) -> list[str]:
        if (fixed := self.file.caption_key) and fixed in fields and not self.columns.texts:
            return [fixed]
        keys = self.columns.caption_keys(fields)
        if self.columns.texts or keys[0] in fields:
            return keys
        return [WORDS if WORDS in fields else next(iter(self._caption_keys), keys[0])]

    def slots(self, fields: Fields) -> list[Slot]:
        slots = []
        for column, key in enumerate(self.keys(fields)):
            value = fields.get(key)
            items = value if isinstance(value, list) else []
            if items and key == WORDS and all(isinstance(word, str) for word in items):
                slots.append(Slot(column, key, None, " ".join(items)))
            elif items and self.file.has_room:
                slots += [Slot(column, key, at, item) for at, item in enumerate(items)]
            else:
                slots.append(Slot(column, key, None, value))
        return slots

    def is_blank(self, record: CaptionRecord, slot: Slot) -> bool:
        """Whether the slot is empty and may be, so that it is passed over and is no error."""
        if record.error or as_text(slot.value).strip():
            return False
        # A shop's row for a variant has only some of its texts.
        if len(self.columns.texts) > 1 or (self.columns.texts and slot.key in record.fields):
            return True
        if self.file.has_other_rows:
            return not any(self.source(record.fields, slot)[1:])
        cells = record.fields.values()
        return self.file.has_header and len(cells) > 1 and not "".join(map(as_text, cells)).strip()

    def source(self, fields: Fields, slot: Slot) -> list[str]:
        """A caption, its picture's name and its wishes as text, alike in input and output."""
        keys = (key_of(fields, name) for name in self.pictures.keys)
        pictures = [next((fields[key] for key in keys if key is not None and fields[key]), None)]
        if self.file.has_header and not self.pictures.keys:
            pictures = []
        wishes = self.columns.wishes(fields).values()
        return [as_text(value).strip() for value in (slot.value, *pictures, *wishes)]
