"""Reads the entries of a dictionary in dictd's form."""

import gzip
import re
import sqlite3
import zlib
from base64 import b64decode
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fairseq_mmt.common.databases import read_only, transaction
from fairseq_mmt.common.downloads import cache_folder, opened
from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.files import MAX_TEXT_BYTES, file_state, fingerprint, read_lines

TABLE_VERSION = 1
_LINE = re.compile(r"([^\t]*)\t([A-Za-z0-9+/]{1,8})\t([A-Za-z0-9+/]{1,8})(\t.*)?")
_NOT_INDEXED = re.compile(r"[^\w ]")
# Longer headwords are idioms and examples, and more than half of a large index.
MAX_HEADWORD_WORDS = 2
_TABLE = "entries.sqlite"


class Dictd:
    """Looks words up in an SQLite copy of the dictionary, made once so that it opens at once."""

    def __init__(self, index: Path) -> None:
        files = [index, index.with_suffix(".dict.dz"), index.with_suffix(".dict")]
        key = fingerprint(TABLE_VERSION, [file_state(file.resolve()) for file in files])
        self._folder = cache_folder() / "dictionary-tables" / f"{index.stem[:60]}-{key}"
        self._make = partial(_copy, index)
        self._database = opened(self._folder, self._make, _connected)
        self.size = int(self._column("SELECT coalesce(max(rowid), 0) FROM entries")[0])

    def entries(self, word: str) -> list[str]:
        query = "SELECT entry FROM entries WHERE backwards = ? ORDER BY rowid"
        return self._column(query, _key(word)[::-1])

    def _column(self, query: str, *values: str) -> list[str]:
        def answer(folder: Path) -> list[str]:
            self._database = _connected(folder)
            return [row[0] for row in self._database.execute(query, values)]

        try:
            return [row[0] for row in self._database.execute(query, values)]
        except sqlite3.DatabaseError:
            return opened(self._folder, self._make, answer)


def _connected(folder: Path) -> sqlite3.Connection:
    return read_only(folder / _TABLE)


def _copy(index: Path, folder: Path) -> None:
    try:
        with transaction(folder / _TABLE) as database:
            database.execute("CREATE TABLE entries (backwards TEXT, entry TEXT)")
            database.executemany("INSERT INTO entries VALUES (?, ?)", _rows(index))
            database.execute("CREATE INDEX by_ending ON entries (backwards)")
    except sqlite3.Error as error:
        raise SetupError(f"cannot write in {cache_folder()} ({error}). Make room there.") from None


def _rows(index: Path) -> Iterator[tuple[str, str]]:
    text = _read_entries(index)
    for number, line in enumerate(read_lines(index), 1):
        if not (match := _LINE.fullmatch(line)):
            raise SetupError(
                f"{index}, line {number}: this is not a word, an offset and a length, as "
                "dictd writes them. Get the dictionary again."
            )
        if match[1].count(" ") < MAX_HEADWORD_WORDS:
            start, length = _number(match[2]), _number(match[3])
            if start + length > len(text):
                raise SetupError(f"{index} does not fit its entries. Get both files again.")
            yield _key(match[1])[::-1], text[start : start + length].decode(errors="replace")


def _read_entries(index: Path) -> bytes:
    zipped, plain = index.with_suffix(".dict.dz"), index.with_suffix(".dict")
    try:
        with plain.open("rb") if plain.is_file() else gzip.open(zipped) as stream:
            return stream.read(MAX_TEXT_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise SetupError(f"cannot read {zipped} ({error}). Get the dictionary again.") from None


def _key(word: str) -> str:
    return word.lower() if word.isalpha() else _NOT_INDEXED.sub("", word.lower())


def _number(digits: str) -> int:
    """dictd writes offsets and lengths in base 64, where "A" is zero."""
    return int.from_bytes(b64decode(digits.rjust(8, "A")), "big")
