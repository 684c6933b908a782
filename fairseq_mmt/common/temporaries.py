"""Names for unfinished files. Each names its process, so that a killed one's can be cleared."""

import os
import re
import shutil
import socket
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

DISPLACED = ".old"  # the ending of a folder that has made way for its successor
_NAME = re.compile(r"\.partial-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{8}-(.+)", re.DOTALL)


def temporary_name(path: Path) -> Path:
    """An unused name beside ``path``, so that renaming it is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(path.parent)
    return path.with_name(f".partial-{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}-{path.name}")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    folder = temporary_name(parent / "scratch")
    folder.mkdir()
    try:
        yield folder
    finally:
        remove(folder)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _machine() -> str:
    """A hash of the host and the container, outside which a process number means nothing."""
    space = Path("/proc/self/ns/pid")
    identity = f"{socket.gethostname()} {space.exists() and space.readlink()}"
    return f"{zlib.crc32(identity.encode()):08x}"


@cache  # once a folder, which may get thousands of files
def _clear_abandoned(folder: Path) -> None:
    for path in folder.glob(".partial-*"):
        match = _NAME.fullmatch(path.name)
        if match and match[1] == _machine() and _has_ended(int(match[2])):
            with suppress(OSError):
                former = path.with_name(match[3].removesuffix(DISPLACED))
                if path.is_dir() and path.name.endswith(DISPLACED) and not former.exists():
                    path.rename(former)  # killed between two renames, so this is the only copy
                remove(path)


def _has_ended(process: int) -> bool:
    if os.name == "posix":  # elsewhere, signal 0 would end it
        try:
            os.kill(process, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False
