"""How common a word is, and other lists of words, as tables in the cache that open at once."""

import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from fairseq_mmt.common.databases import read_only, transaction
from fairseq_mmt.common.downloads import cache_folder, opened
from fairseq_mmt.common.errors import CacheError

TABLE_VERSION = 1
_TABLE = "words.sqlite"
_T = TypeVar("_T")


def word_list(package: str, name: str, read: Callable[[], Mapping[str, _T]]) -> Mapping[str, _T]:
    """Where the cache cannot be written, the list is read at every start."""

    def make(folder: Path) -> None:
        with transaction(folder / _TABLE) as database:
            database.execute("CREATE TABLE words (word TEXT PRIMARY KEY, value) WITHOUT ROWID")
            database.executemany("INSERT INTO words VALUES (?, ?)", read().items())

    with suppress(CacheError, sqlite3.Error):
        own = f"{package}-{version(package)}-{name}-{TABLE_VERSION}"
        return opened(cache_folder() / "word-lists" / own, make, _Table)
    return read()


@cache
def _frequencies(lang: str, size: str) -> Mapping[str, float]:
    own = {"no": "nb", "hr": "sh", "sr": "sh", "bs": "sh", "tl": "fil"}.get(lang, lang)

    def read() -> Mapping[str, float]:
        import wordfreq

        is_known = own in wordfreq.available_languages()
        return wordfreq.get_frequency_dict(own, size) if is_known else {}

    return word_list("wordfreq", f"{own}-{size}", read)


def has_counts(lang: str) -> bool:
    return bool(_frequencies(lang, "best"))


def zipf(word: str, lang: str, size: str = "best") -> float:
    """3 is once in a million words, 4 ten times as often, and 0 never or unknown."""
    share = _frequencies(lang, size).get(word.casefold().replace("’", "'"))
    return math.log10(share) + 9 if share else 0.0


class _Table(Mapping[str, Any]):
    def __init__(self, folder: Path) -> None:
        self._database = read_only(folder / _TABLE)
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
