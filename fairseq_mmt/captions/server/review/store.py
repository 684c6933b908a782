"""A review's rows and edits on disk. A write is there when it returns."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import GetPydanticSchema

from fairseq_mmt.captions.corrections.edits import Changeable, Edit, is_same_text
from fairseq_mmt.captions.corrections.identity import Identity, ids_among, short_hash
from fairseq_mmt.captions.server.views import View
from fairseq_mmt.common.databases import versioned
from fairseq_mmt.common.errors import SetupError

STORE, STORE_VERSION = "edits.sqlite", 2
_TABLE = "CREATE TABLE IF NOT EXISTS rows (place INTEGER PRIMARY KEY, id TEXT UNIQUE, content TEXT)"
_AS_PLAIN_DICT = GetPydanticSchema(lambda _, schema_of: schema_of(dict))  # to keep the keys' order


class StoredRow(Changeable):
    """A row and its edit. It is kept when it leaves the input, since it may come back."""

    id: str
    identity: Identity
    cells: dict[str, str]  # a hash for each column, which is empty for those of the source
    caption: str
    picture_name: str
    basis: str = ""  # a hash of all that ``made`` depends on
    made: Annotated[View, _AS_PLAIN_DICT] = View()
    is_made_with_picture: bool = False
    edit: Edit = Edit()
    in_file: str = ""  # the hash of the translation that the input last held, if it is an output
    # The hash of each text that went into a download, and whether it was the translator's.
    downloaded: dict[str, bool] = {}  # noqa: RUF012


def _upgraded(row: dict[str, Any]) -> object:
    """Reads a row of version 1, which stays so on disk until it is written again."""
    if "identity" in row:
        return row
    caption, ids = short_hash(row["caption"].strip()), ids_among(row["cells"])
    edit, made_text = row.get("edit", {}), row.get("made", {}).get("text", "")
    is_edited = "text" in edit and not is_same_text(edit["text"], made_text)
    return row | {
        "identity": Identity(row["source"], caption, row["whole"], ids=ids),
        "edit": edit | {"is_edited": is_edited},
    }


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path

    def rows(self) -> list[StoredRow]:
        with self._opened() as database:
            stored = database.execute("SELECT content FROM rows ORDER BY place")
            return [StoredRow.model_validate(_upgraded(json.loads(row))) for (row,) in stored]

    def write(self, rows: Iterable[StoredRow]) -> None:
        """Inserts or updates the rows in one transaction."""
        with self._opened() as database:
            database.executemany(
                "INSERT INTO rows (id, content) VALUES (?, ?) "
                "ON CONFLICT (id) DO UPDATE SET content = excluded.content",
                ((row.id, json.dumps(row.model_dump(exclude_defaults=True))) for row in rows),
            )

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with versioned(self._path, STORE_VERSION, _TABLE) as database:
                yield database
        except (sqlite3.Error, ValueError, LookupError) as error:
            raise SetupError(
                f"cannot keep the edits in {self._path} ({error!s:.200}). Make room on the disk, "
                "or move that file away if it is damaged."
            ) from None
