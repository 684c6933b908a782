"""run.json, which records the settings and data that a run's folder was made with."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.locks import alone_with_children
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.records import StoredRecord

RECORD = "run.json"
DATA = "the data"


class RunRecord(StoredRecord):
    VERSION = 2
    FIX = "Restore it, or choose another folder."

    origin: Origin
    trained: bool = False
    commit: str = ""
    hardware: str = ""
    precision: str = ""
    # Of each split's translations. Version 1 kept a bare fingerprint.
    outputs: dict[str, Origin | str] = {}
    search: dict[str, int | float] = {}

    @classmethod
    def upgraded(cls, stored: dict[str, Any]) -> object:
        flags = stored["settings"]
        return stored | {"origin": {"inputs": {DATA: flags.pop(DATA)}, "settings": flags}}


def read_record(folder: Path) -> RunRecord | None:
    return RunRecord.read(folder / RECORD) if (folder / RECORD).is_file() else None


@contextmanager
def claimed(
    folder: Path, origin: Origin, in_version_1: Origin | None = None
) -> Iterator[RunRecord]:
    """Locks the folder and yields its record. Work of another origin is moved aside first."""
    with alone_with_children(folder):
        record = read_record(folder)
        if record is None and folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} exists and holds no {RECORD}. Choose another folder.")
        if record and record.format_version == 1 and record.origin == in_version_1:
            record.origin = origin
        if record and (changes := record.origin.changes(origin)):
            names = (folder.with_name(f"{folder.name}.old-{n}") for n in itertools.count(1))
            aside, record = folder.rename(next(name for name in names if not name.exists())), None
            print(f"{folder} starts afresh, as {'; '.join(changes)}. Its old work is in {aside}.")
        record = record or RunRecord(origin=origin)
        record.write(folder / RECORD)
        yield record
