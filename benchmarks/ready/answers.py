"""The networks' answers on disk, by a hash of their questions."""

import pickle
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks.ready.data import OUT
from fairseq_mmt.common.files import fingerprint


class Answers:
    def __init__(self) -> None:
        OUT.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(OUT / "answers.sqlite", timeout=60, isolation_level=None)
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value)")

    def each(self, name: str, questions: Sequence[Any], ask: Callable[[list], Any]) -> list:
        keys = [fingerprint(name, question) for question in questions]
        new = {key: one for key, one in zip(keys, questions, strict=True) if not self._find(key)}
        for key, answer in zip(new, ask(list(new.values())) if new else (), strict=True):
            self._database.execute(
                "REPLACE INTO answers VALUES (?, ?)", (key, pickle.dumps(answer))
            )
        return [pickle.loads(self._find(key)[0]) for key in keys]

    def _find(self, key: str) -> Any:
        return self._database.execute("SELECT value FROM answers WHERE key = ?", [key]).fetchone()
