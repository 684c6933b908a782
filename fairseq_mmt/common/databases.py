"""The three ways in which an SQLite file is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fairseq_mmt.common.versions import check_version


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Commits at the end of the block, unless that fails, and closes the file."""
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        yield database


@contextmanager
def versioned(path: Path, version: int, tables: str) -> Iterator[sqlite3.Connection]:
    """A ``transaction`` in a user's file. The script ``tables`` sets up a new or older one."""
    with transaction(path) as database:
        (stored,) = database.execute("PRAGMA user_version").fetchone()
        check_version(stored or version, version, path)
        if stored != version:
            database.executescript(f"{tables}; PRAGMA user_version = {version}")
        yield database


def read_only(path: Path) -> sqlite3.Connection:
    """A connection to a file that never changes, which all threads may share."""
    address = f"{path.resolve().as_uri()}?immutable=1"
    # Two threads could be handed one cached statement, and so get each other's rows.
    return sqlite3.connect(address, uri=True, check_same_thread=False, cached_statements=0)
