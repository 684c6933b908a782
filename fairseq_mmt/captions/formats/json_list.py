"""Captions in one list of a JSON document. The rest of its text goes back as it came."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.records import (
    Added,
    CaptionFile,
    CaptionRecord,
    Change,
    TextWriter,
)
from fairseq_mmt.common.json_stream import Piece, pieces
from fairseq_mmt.common.json_text import edited, json_text
from fairseq_mmt.common.user_files import UserFile

NO_OBJECT = "this is no JSON object. Make it like the others, or remove it."


def pieces_of(file: UserFile) -> Iterator[Piece]:
    with file.text() as stream:
        yield from pieces(stream, file.name)


class JsonList(CaptionFile, TextWriter):
    """``key`` is the list's, or None where the document is the list."""

    kind = "list"

    def __init__(self, file: UserFile, columns: Columns, key: str | None) -> None:
        self.name, self._file, self._columns, self._key = file.name, file, columns, key

    def reopened(self, path: Path) -> CaptionFile:
        (file := UserFile(path)).check_is_text()
        return type(self)(file, self._columns, self._key)

    def _pieces(self) -> Iterator[Piece]:
        return pieces_of(self._file)

    def _is_entry(self, piece: Piece) -> bool:
        return piece.key == self._key and piece.number > 0

    def records(self) -> Iterator[CaptionRecord]:
        for piece in filter(self._is_entry, self._pieces()):
            yield from self._records(self._bare_record(piece), piece.value)

    def _bare_record(self, piece: Piece) -> CaptionRecord:
        parts = [f"entry {piece.number}"] * bool(piece.number) + [f'"{piece.key}"'] * bool(
            piece.key
        )
        return CaptionRecord(piece.number, " of ".join(parts), {}, text=piece.text)

    def _records(self, record: CaptionRecord, value: Any) -> Iterator[CaptionRecord]:
        if isinstance(value, dict):
            yield record._replace(fields=value)
        else:
            yield record._replace(fields={"entry": value}, error=NO_OBJECT)

    def texts(
        self, changes: Iterable[Change], added: Sequence[Added], is_file: bool
    ) -> Iterator[str]:
        coming = iter(changes)
        for piece in self._pieces():
            yield piece.before + (
                self._edited(piece, coming) if self._is_entry(piece) else piece.text
            )

    def _edited(self, piece: Piece, coming: Iterator[Change]) -> str:
        _, replaced, added = next(coming)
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

    def _records(self, record: CaptionRecord, value: Any) -> Iterator[CaptionRecord]:
        yield record._replace(fields={"sentence": value})

    def _edited(self, piece: Piece, coming: Iterator[Change]) -> str:
        translation = next(coming).replaced["sentence"]
        return json_text(translation) if isinstance(piece.value, str) else piece.text
