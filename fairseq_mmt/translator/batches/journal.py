"""The rows that a job has finished, kept beside its output so that it can resume."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import file_state, fingerprint
from fairseq_mmt.support.json_text import stand_in
from fairseq_mmt.support.versions import check_version
from fairseq_mmt.translator.requests import Request

JOURNAL_VERSION = 1


class Journal:
    """A row is found by all that its translation depends on, and never by its number.

    So rows may be mended, added or moved between two runs.
    """

    def __init__(self, database: sqlite3.Connection, settings: object) -> None:
        self._database, self._settings = database, settings

    def key(self, request: Request) -> str:
        photo = file_state(request.image) if isinstance(request.image, Path) else None
        image = request.image and stand_in(request.image)
        parts = request.sentence, image, photo, request.regions, request.size
        wishes = [request.gender, request.formality]
        # A row with no wish has the key that it has in any journal of this version.
        return fingerprint(self._settings, *parts, *(wishes if any(wishes) else ()))

    def find(self, key: str) -> dict[str, Any] | None:
        found = self._database.execute("SELECT details FROM rows WHERE key = ?", [key]).fetchone()
        return found and json.loads(found[0])

    def add(self, details: Mapping[str, Mapping[str, Any]]) -> None:
        with self._database:
            rows = [(key, json.dumps(each)) for key, each in details.items()]
            self._database.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", rows)


@contextmanager
def open_journal(path: Path, settings: object) -> Iterator[Journal]:
    try:
        with closing(sqlite3.connect(path)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_version(version or JOURNAL_VERSION, JOURNAL_VERSION, path)
            database.execute(f"PRAGMA user_version = {JOURNAL_VERSION}")
            database.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, details TEXT)")
            yield Journal(database, settings)
    except sqlite3.Error as error:
        raise InputError(
            f"cannot keep the finished rows in {path} ({error}). Make room on the disk, or "
            "delete that file if it is damaged."
        ) from None
