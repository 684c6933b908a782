"""A review's rows and edits on disk. A write is there when it returns."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.support.records import Record
from fairseq_mmt.support.versions import check_version

STORE_VERSION = 1


class Edit(Record):
    """What a person made of a row."""

    text: str | None = None  # None leaves it to the translator
    is_accepted: bool = False
    revision: int = 0
    author: str = ""  # the tab that wrote it
    picture_stamp: str = ""
    picture_hash: str = ""  # which outlasts a copy, but takes the whole file to compute
    doubt: str = ""  # why it must be looked at again


class StoredRow(Record):
    """It stays when its row leaves the input, since the row may come back, or be edited still."""

    id: str
    source: str
    cells: dict[str, str]
    whole: str
    caption: str
    picture_name: str
    basis: str = ""  # a hash of all that ``made`` depends on
    made: dict[str, Any] = {}  # noqa: RUF012
    edit: Edit = Edit()


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path

    def rows(self) -> list[StoredRow]:
        with self._opened() as database:
            stored = database.execute("SELECT content FROM rows ORDER BY place")
            return [StoredRow.model_validate(json.loads(content)) for (content,) in stored]

    def write(self, rows: Iterable[StoredRow]) -> None:
        """All or none."""
        with self._opened() as database, database:
            database.executemany(
                "INSERT INTO rows (id, content) VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET content = excluded.content",
                ((row.id, json.dumps(row.model_dump(exclude_defaults=True))) for row in rows),
            )

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                check_version(version or STORE_VERSION, STORE_VERSION, self._path)
                if not version:
                    database.executescript(
                        "CREATE TABLE IF NOT EXISTS rows "
                        "(place INTEGER PRIMARY KEY, id TEXT UNIQUE, content TEXT);"
                        f"PRAGMA user_version = {STORE_VERSION}"
                    )
                yield database
        except (sqlite3.Error, ValueError) as error:
            raise SetupError(
                f"cannot keep the edits in {self._path} ({error!s:.200}). Make room on the disk, "
                "or move that file away if it is damaged."
            ) from None
