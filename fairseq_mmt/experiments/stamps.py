"""Keeps a folder's work only while the settings and the data are those that made it."""

import itertools
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import write_text
from fairseq_mmt.support.versions import read_versioned

STAMP_VERSION = 1
STAMP = "run.json"


def read_stamp(folder: Path) -> dict[str, Any] | None:
    path = folder / STAMP
    return read_versioned(path, STAMP_VERSION) if path.is_file() else None


def update_stamp(folder: Path, **changes: Any) -> None:
    stamp = read_stamp(folder) or {"format_version": STAMP_VERSION}
    write_text(folder / STAMP, json.dumps(stamp | changes, indent=1) + "\n")


@contextmanager
def claimed(folder: Path, settings: Mapping[str, Any]) -> Iterator[None]:
    """Holds the folder for one process. Work made with other settings is moved aside first."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.parent / f".{folder.name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is working in {folder}. Wait for it to end.") from None
    try:
        stamp = read_stamp(folder)
        if stamp is None and folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} exists and holds no {STAMP}. Choose another folder.")
        if stamp and (changes := _changes(stamp["settings"], json.loads(json.dumps(settings)))):
            names = (folder.with_name(f"{folder.name}.old-{n}") for n in itertools.count(1))
            aside = folder.rename(next(name for name in names if not name.exists()))
            print(f"{folder} starts afresh, as {'; '.join(changes)}. Its old work is in {aside}.")
        update_stamp(folder, settings=settings)
        yield
    finally:
        lock.release()


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} changed" if key == "the data" else f"{key} changed from {was} to {now}"
        for key in {**old, **new}
        if (was := old.get(key, "unset")) != (now := new.get(key, "unset"))
    ]
