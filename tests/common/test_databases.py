"""SQLite files that commit as a whole, and know their version."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fairseq_mmt import InputError
from fairseq_mmt.common.databases import read_only, transaction, versioned

pytestmark = pytest.mark.quick
WORDS = "CREATE TABLE IF NOT EXISTS words (word TEXT)"


@pytest.fixture
def path(tmp_path):
    with versioned(path := tmp_path / "a #1?.sqlite", 1, WORDS) as database:
        database.execute("INSERT INTO words VALUES ('seal')")
    return path


def words_in(database):
    return [word for (word,) in database.execute("SELECT word FROM words")]


def test_a_block_that_fails_changes_nothing_and_closes_the_file(path):
    with pytest.raises(KeyError), transaction(path) as failed:
        failed.execute("DELETE FROM words")
        raise KeyError
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        words_in(failed)
    with transaction(path) as database:
        assert words_in(database) == ["seal"]


def test_an_older_file_is_set_up_once_and_a_newer_one_is_refused(path):
    for _ in range(2):
        with versioned(path, 2, "CREATE TABLE notes (note TEXT);") as database:
            assert words_in(database) == ["seal"]
    content = path.read_bytes()
    with pytest.raises(InputError, match="version"), versioned(path, 1, WORDS):
        pass
    assert path.read_bytes() == content


def test_threads_share_a_file_that_cannot_be_written(path):
    with closing(read_only(path)) as database, ThreadPoolExecutor(1) as thread:
        assert thread.submit(words_in, database).result() == ["seal"]
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            database.execute("DELETE FROM words")
