"""One writer at a time."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.replacement import write_errors_named


@contextmanager
def locked(path: Path, refusal: str = "", waiting: str = "") -> Iterator[FileLock]:
    """Holds a hidden lock file beside ``path``.

    If another process has it, this raises the ``refusal``, or else waits and warns of ``waiting``.
    """
    file = path.parent / f".{path.name}.lock"
    lock = FileLock(file, thread_local=False)
    with write_errors_named(path):
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink():  # in a copy of the folder made of links
            file.unlink(missing_ok=True)
        try:
            lock.acquire(timeout=0 if refusal else 2)
        except Timeout:
            if refusal:
                raise InputError(refusal) from None
            if waiting:
                warn(waiting)
            lock.acquire()
    try:
        yield lock
    finally:
        lock.release()


def in_turn(folder: Path, job: str) -> AbstractContextManager[FileLock]:
    """Waits for any other process that does this job in this folder."""
    return locked(folder / job, waiting=f"waiting for another {job} in {folder} to end")


@contextmanager
def alone_with_children(folder: Path) -> Iterator[None]:
    """Locks a folder, or refuses one in use. Child processes hold the lock too, even if we die."""
    with locked(folder, f"another process is working in {folder}. Wait for it to end.") as lock:
        os.set_inheritable(lock._context.lock_file_fd or 0, True)
        yield
