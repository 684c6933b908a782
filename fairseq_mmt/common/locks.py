"""One writer at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fairseq_mmt.common.errors import InputError, warn


@contextmanager
def in_turn(folder: Path, job: str) -> Iterator[None]:
    """Waits for any other process that does this job in this folder."""
    folder.mkdir(parents=True, exist_ok=True)
    if (path := folder / f".{job}.lock").is_symlink():  # in a copy of the folder made of links
        path.unlink(missing_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        warn(f"waiting for another {job} in {folder} to end")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def alone_with_children(folder: Path) -> Iterator[None]:
    """Refuses a folder that is in use. A command started meanwhile holds it too, even if we die."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.parent / f".{folder.name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is working in {folder}. Wait for it to end.") from None
    try:
        os.set_inheritable(lock._context.lock_file_fd or 0, True)
        yield
    finally:
        lock.release()
