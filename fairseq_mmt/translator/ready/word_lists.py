"""A package's list of words as a table in the cache, which opens at once and takes no memory."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from fairseq_mmt.support.downloads import cache_folder, opened
from fairseq_mmt.support.errors import CacheError

TABLE_VERSION = 1
_TABLE = "words.sqlite"
_T = TypeVar("_T")


def word_list(package: str, name: str, read: Callable[[], Mapping[str, _T]]) -> Mapping[str, _T]:
    """Where the cache cannot be written, the list is read at every start."""

    def make(folder: Path) -> None:
        with closing(sqlite3.connect(folder / _TABLE)) as database, database:
            database.execute("CREATE TABLE words (word TEXT PRIMARY KEY, value) WITHOUT ROWID")
            database.executemany("INSERT INTO words VALUES (?, ?)", read().items())

    with suppress(CacheError, sqlite3.Error):
        own = f"{package}-{version(package)}-{name}-{TABLE_VERSION}"
        return opened(cache_folder() / "word-lists" / own, make, _Table)
    return read()


class _Table(Mapping[str, Any]):
    def __init__(self, folder: Path) -> None:
        address = f"{(folder / _TABLE).resolve().as_uri()}?immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._find = lru_cache(2**16)(self._row)
        self._is_filled = bool(self._database.execute("SELECT max(word) FROM words").fetchone()[0])

    def _row(self, word: str) -> tuple | None:
        query = "SELECT value FROM words WHERE word = CAST(? AS TEXT)"
        return self._database.execute(query, [word.encode(errors="replace")]).fetchone()

    def __getitem__(self, word: str) -> Any:
        if row := self._find(word):
            return row[0]
        raise KeyError(word)

    def __iter__(self) -> Iterator[str]:
        return (row[0] for row in self._database.execute("SELECT word FROM words"))

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM words").fetchone()[0]

    def __bool__(self) -> bool:
        return self._is_filled
