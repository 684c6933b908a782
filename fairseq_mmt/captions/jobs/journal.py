"""The rows that a job has finished, kept beside its output so that it can resume."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairseq_mmt.captions.corrections.identity import picture_hash
from fairseq_mmt.captions.requests import Request, TranslationRecord
from fairseq_mmt.common.databases import versioned
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import file_state, fingerprint
from fairseq_mmt.common.json_text import stand_in

JOURNAL_VERSION = 2
_RELEASE_OF_VERSION_1 = "0.2.0"  # which was a part of each key
_TABLES = """
CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, details TEXT);
CREATE TABLE IF NOT EXISTS pictures (state TEXT PRIMARY KEY, hash TEXT);
"""


class Journal:
    """Finished rows, keyed by all that their translation depends on and never by their number.

    So rows may be mended, added or moved between two runs, and the pictures' folder renamed.
    """

    def __init__(
        self, database: sqlite3.Connection, settings: Sequence[object], nbest: int
    ) -> None:
        self._database, self._settings, self._nbest = database, settings, nbest

    def picture_hash(self, picture: object) -> str:
        """The hash of a picture's content. Each file is read once, across rows and runs."""
        if not isinstance(picture, Path):
            return picture_hash(picture)
        state = fingerprint(file_state(picture))
        query = self._database.execute("SELECT hash FROM pictures WHERE state = ?", [state])
        if known := query.fetchone():
            return known[0]
        if new_hash := picture_hash(picture):
            self._database.execute("INSERT INTO pictures VALUES (?, ?)", [state, new_hash])
        return new_hash

    def key(self, request: Request) -> str:
        image = request.image
        content = self.picture_hash(image)
        name = image.name if content and isinstance(image, Path) else image and stand_in(image)
        parts = request.regions, request.size, request.gender, request.formality
        return fingerprint(self._settings, self._nbest, request.sentence, name, content, *parts)

    def _key_of_version_1(self, request: Request) -> str:
        photo = file_state(request.image) if isinstance(request.image, Path) else None
        image = request.image and stand_in(request.image)
        parts = request.sentence, image, photo, request.regions, request.size
        wishes = [request.gender, request.formality]
        settings = [[_RELEASE_OF_VERSION_1, *self._settings], self._nbest]
        return fingerprint(settings, *parts, *(wishes if any(wishes) else ()))

    def find(self, key: str, request: Request) -> TranslationRecord | None:
        """A finished row's record, under its key or the one that version 1 gave it."""
        keys = [key, self._key_of_version_1(request)]
        query = self._database.execute("SELECT details FROM rows WHERE key IN (?, ?)", keys)
        stored = query.fetchone()
        return stored and json.loads(stored[0])

    def add(self, records: Mapping[str, TranslationRecord]) -> None:
        with self._database:
            rows = [(key, json.dumps(record)) for key, record in records.items()]
            self._database.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", rows)


@contextmanager
def open_journal(path: Path, settings: Sequence[object], nbest: int) -> Iterator[Journal]:
    """``settings`` is all besides a row and ``nbest`` that its translation depends on."""
    try:
        with versioned(path, JOURNAL_VERSION, _TABLES) as database:
            yield Journal(database, settings, nbest)
    except sqlite3.Error as error:
        raise InputError(
            f"cannot keep the finished rows in {path} ({error}). Make room on the disk, or "
            "delete that file if it is damaged."
        ) from None
