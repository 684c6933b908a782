"""Texts' vectors, kept on disk. It is a cache: no fault of the file changes or stops a result."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from fairseq_mmt.common.databases import transaction
from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.errors import warn

_TABLE = "CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB, checksum INTEGER)"
_FIND = "SELECT CAST(vector AS BLOB), checksum FROM vectors WHERE text = ?"
_IN_MEMORY = 2**15


class StoredVectors:
    def __init__(self, name: str) -> None:
        self._name = name
        self._recent = LRUCache[str, np.ndarray](_IN_MEMORY)
        self._has_warned = False

    def of(self, texts: Sequence[str], make: Callable[[list[str]], Iterable]) -> np.ndarray:
        known = self.find(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            made = dict(zip(new, make(new), strict=True))
            self.add(made)
            known |= made
        self._recent.update({t: row for t, row in known.items() if t not in self._recent})
        return np.array([known[text] for text in texts])

    def find(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        vectors = {text: self._recent[text] for text in texts if text in self._recent}
        others = [text for text in texts if text not in vectors]
        answers = others and self._run(_FIND, [(text,) for text in others])
        for text, row in zip(others, answers or (), strict=False):
            if row and row[0] and row[1] == _checksum(text, row[0]):
                vectors[text] = np.frombuffer(row[0], np.float32)
        return vectors

    def add(self, vectors: Mapping[str, np.ndarray]) -> None:
        packed = {text: vector.astype(np.float32).tobytes() for text, vector in vectors.items()}
        rows = [(text, vector, _checksum(text, vector)) for text, vector in packed.items()]
        self._run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _run(self, statement: str, rows: Sequence[tuple]) -> list[tuple | None] | None:
        """The first answer for each row, or None if the file cannot be used."""
        try:
            path = cache_folder() / "word-vectors" / f"{self._name}.sqlite"
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                return _execute(path, statement, rows)
            except sqlite3.OperationalError:  # full, locked or read-only, and so not damaged
                raise
            except sqlite3.DatabaseError:
                path.unlink(missing_ok=True)
                return _execute(path, statement, rows)
        except (OSError, RuntimeError, sqlite3.Error) as error:  # RuntimeError: there is no home
            if not self._has_warned:
                warn(
                    f"the words' vectors cannot be kept ({error}), so each start computes them "
                    "again. Set XDG_CACHE_HOME to a folder that has room and can be written to."
                )
            self._has_warned = True
            return None


def _execute(path: Path, statement: str, rows: Sequence[tuple]) -> list[tuple | None]:
    with transaction(path) as database:
        database.execute(_TABLE)
        return [database.execute(statement, row).fetchone() for row in rows]


def _checksum(text: str, vector: bytes) -> int:
    """Stored with each vector, because SQLite notices no damage to a value."""
    return zlib.crc32(text.encode() + vector)
