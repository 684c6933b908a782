"""How common a word is, and other lists of words, as tables in the cache that open at once."""

import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from fairseq_mmt.common.databases import read_only, transaction
from fairseq_mmt.common.downloads import cache_folder, opened
from fairseq_mmt.common.errors import CacheError

TABLE_VERSION = 1
_TABLE = "words.sqlite"
_T = TypeVar("_T")


def word_list(package: str, name: str, read: Callable[[], Mapping[str, _T]]) -> Mapping[str, _T]:
    """``read()``, kept as a table in the cache. With no cache, it is read at every start."""

    def make(folder: Path) -> None:
        with transaction(folder / _TABLE) as database:
            database.execute("CREATE TABLE words (word TEXT PRIMARY KEY, value) WITHOUT ROWID")
            database.executemany("INSERT INTO words VALUES (?, ?)", read().items())

    with suppress(CacheError, sqlite3.Error):
        key = f"{package}-{version(package)}-{name}-{TABLE_VERSION}"
        return opened(cache_folder() / "word-lists" / key, make, _Table)
    return read()


def word_table(pairs: str) -> dict[str, str]:
    """A short list that stands in the code, as in "Jan=January, Feb=February"."""
    return dict(pair.strip().split("=") for pair in pairs.split(","))


@cache
def _frequencies(lang: str, size: str) -> Mapping[str, float]:
    code = {"no": "nb", "hr": "sh", "sr": "sh", "bs": "sh", "tl": "fil"}.get(lang, lang)

    def read() -> Mapping[str, float]:
        import wordfreq

        is_known = code in wordfreq.available_languages()
        return wordfreq.get_frequency_dict(code, size) if is_known else {}

    return word_list("wordfreq", f"{code}-{size}", read)


def has_counts(lang: str) -> bool:
    return bool(_frequencies(lang, "best"))


def zipf(word: str, lang: str, size: str = "best") -> float:
    """A word's Zipf frequency: 3 is once in a million words, 4 ten times that, and 0 unknown."""
    share = _frequencies(lang, size).get(word.casefold().replace("’", "'"))
    return math.log10(share) + 9 if share else 0.0


class _Table(Mapping[str, _T]):
    def __init__(self, folder: Path) -> None:
        self._database = read_only(folder / _TABLE)
        self._find = lru_cache(2**16)(self._row)
        self._is_filled = bool(self._database.execute("SELECT max(word) FROM words").fetchone()[0])

    def _row(self, word: str) -> tuple[_T] | None:
        query = "SELECT value FROM words WHERE word = CAST(? AS TEXT)"
        return self._database.execute(query, [word.encode(errors="replace")]).fetchone()

    def __getitem__(self, word: str) -> _T:
        if row := self._find(word):
            return row[0]
        raise KeyError(word)

    def __iter__(self) -> Iterator[str]:
        return (row[0] for row in self._database.execute("SELECT word FROM words"))

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM words").fetchone()[0]

    def __bool__(self) -> bool:
        return self._is_filled
