"""Captions in one list of a JSON document. The rest of its text goes back as it came."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.records import CaptionFile, CaptionRecord, Change, TextWriter
from fairseq_mmt.common.json_stream import Piece, pieces
from fairseq_mmt.common.json_text import edited, json_text
from fairseq_mmt.common.user_files import UserFile, text_file

NO_OBJECT = "this is no JSON object. Make it like the others, or remove it."


def pieces_of(file: UserFile) -> Iterator[Piece]:
    with file.text() as stream:
        yield from pieces(stream, file.name)


def with_object(record: CaptionRecord, value: object) -> CaptionRecord:
    if isinstance(value, dict):
        return record._replace(fields=value)
    return record._replace(fields={"entry": value}, error=NO_OBJECT)


class JsonList(CaptionFile, TextWriter):
    """The entries of the list under ``key``, or of the whole document if that is None."""

    kind = "list"

    def __init__(self, file: UserFile, columns: Columns, key: str | None) -> None:
        self.name, self._file, self._columns, self._key = file.name, file, columns, key

    def reopened(self, path: Path) -> CaptionFile:
        return type(self)(text_file(path), self._columns, self._key)

    def _pieces(self) -> Iterator[Piece]:
        return pieces_of(self._file)

    def _is_entry(self, piece: Piece) -> bool:
        return piece.key == self._key and piece.number > 0

    def _entries(self) -> Iterator[tuple[CaptionRecord, Piece]]:
        """Each entry, with a record that has its place and text, but no fields yet."""
        for piece in filter(self._is_entry, self._pieces()):
            parts = [piece.number and f"entry {piece.number}", piece.key and f'"{piece.key}"']
            place = " of ".join(str(part) for part in parts if part)
            yield CaptionRecord(piece.number, place, {}, text=piece.text), piece

    def records(self) -> Iterator[CaptionRecord]:
        return (with_object(record, piece.value) for record, piece in self._entries())

    def texts(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        pending = iter(changes)
        for piece in self._pieces():
            text = self._edited(piece, pending) if self._is_entry(piece) else piece.text
            yield piece.before + text

    def _edited(self, piece: Piece, pending: Iterator[Change]) -> str:
        _, replaced, added = next(pending)
        return edited(piece.text, replaced, added) if isinstance(piece.value, dict) else piece.text

    def _outside_records(self, piece: Piece) -> object:
        return None if self._is_entry(piece) else piece.value

    def surroundings(self) -> str:
        digest = hashlib.sha256()
        for piece in self._pieces():
            if (value := self._outside_records(piece)) is not None:
                digest.update(json.dumps([piece.key, value], sort_keys=True).encode())
        return digest.hexdigest()[:16]


class StringList(JsonList):
    """The entries are the captions themselves."""

    kind, has_room = "strings", False

    def records(self) -> Iterator[CaptionRecord]:
        for record, piece in self._entries():
            yield record._replace(fields={"sentence": piece.value})

    def _edited(self, piece: Piece, pending: Iterator[Change]) -> str:
        translation = next(pending).replaced["sentence"]
        return json_text(translation) if isinstance(piece.value, str) else piece.text
