"""JSON documents in no known data set's form: entries in a list, by name, or just one."""

import json
from collections.abc import Iterator

from fairseq_mmt.captions.formats.columns import PICTURE_NAME, Columns
from fairseq_mmt.captions.formats.json_leaves import dotted_keys
from fairseq_mmt.captions.formats.json_list import JsonList, StringList, with_object
from fairseq_mmt.captions.formats.nested_edits import edited_entry, entry_changes
from fairseq_mmt.captions.formats.nesting import Nesting
from fairseq_mmt.captions.formats.records import CaptionRecord, Change
from fairseq_mmt.common.json_stream import Piece


def is_picture_name(key: str | None) -> bool:
    return bool(key and PICTURE_NAME.search(key))


def holds_captions(value: object, columns: Columns) -> bool:
    """Whether this is an object with captions, at any depth."""
    if not isinstance(value, dict):
        return False
    return columns.names_captions(value) or columns.names_captions(dotted_keys(value))


class ObjectList(JsonList):
    """The captions may lie deeper inside the entries."""

    def records(self) -> Iterator[CaptionRecord]:
        nesting = Nesting(self._columns, self.name)
        self.remarks = nesting.remarks
        for entry, piece in self._entries():
            for record in nesting.records(with_object(entry, piece.value)):
                yield self._completed(record, piece)

    def _completed(self, record: CaptionRecord, piece: Piece) -> CaptionRecord:
        return record

    def _edited(self, piece: Piece, pending: Iterator[Change]) -> str:
        changes = entry_changes(pending)
        return edited_entry(piece.text, changes) if isinstance(piece.value, dict) else piece.text


class NamedObjects(ObjectList):
    """The entries are the document's members. A name like ``1.jpg`` is the entry's picture."""

    kind = "members"

    def _is_entry(self, piece: Piece) -> bool:
        return is_picture_name(piece.key) or holds_captions(piece.value, self._columns)

    def _completed(self, record: CaptionRecord, piece: Piece) -> CaptionRecord:
        name = {"image" if is_picture_name(piece.key) else "entry": piece.key}
        return record._replace(fields={**name, **record.fields})


class NamedStrings(StringList):
    """A caption, or a list of them, under each picture's name."""

    kind = "named-strings"

    def _is_entry(self, piece: Piece) -> bool:
        return is_picture_name(piece.key)

    def records(self) -> Iterator[CaptionRecord]:
        for record, piece in self._entries():
            yield record._replace(fields={"image": piece.key, "sentence": piece.value})


class OneObject(ObjectList):
    """The whole document is one entry."""

    kind = "object"

    def _pieces(self) -> Iterator[Piece]:
        with self._file.text() as stream:
            before, text, after = (whole := stream.read()).partition(whole.strip())
        yield Piece(before, text, json.loads(text), None, 1)
        yield Piece(after, "", None, None, 0)
