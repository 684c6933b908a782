"""Puts a finished file or folder in its place, and keeps that place's links and permissions."""

import errno
import gzip
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.temporaries import DISPLACED, remove, temporary_name

GZIP_MARK = b"\x1f\x8b"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NOT_ALLOWED = (errno.EACCES, errno.EPERM, errno.EROFS)
_OPEN_FILE = re.compile(r"/(?:dev|proc/self)/fd/(\d{1,9})")
_STANDARD_FILES = {"/dev/stdout": 1, "/dev/stderr": 2}


class WriteError(InputError):
    def __init__(self, path: Path, error: OSError) -> None:
        self.cause = os.strerror(error.errno or errno.EIO)
        fix = "Check the path, and that its folder may be written to."
        if error.errno in NO_ROOM:
            fix = "Make room on the disk."
        elif error.errno == errno.EPIPE:
            fix = "Its reader stopped before the end."
        super().__init__(f"cannot write {path}: {self.cause}. {fix}")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return InputError, (str(self),)  # for its way out of a worker process


@contextmanager
def write_errors_named(path: Path, only_no_room: bool = False) -> Iterator[None]:
    """Raises an ``OSError`` as a ``WriteError``. Work that also reads passes ``only_no_room``."""
    try:
        yield
    except OSError as error:
        if error.errno is None or (only_no_room and error.errno not in NO_ROOM):
            raise
        raise WriteError(path, error) from None


def hidden_beside(output: Path, ending: str) -> Path:
    target = Path(os.path.realpath(output))
    return target.with_name(f".{target.name}.{ending}")


def is_stream(path: Path) -> bool:
    """A pipe, a device or a file that the shell has opened: it is written to, never replaced."""
    is_special = os.path.exists(path) and not (path.is_file() or path.is_dir())
    return is_special or _descriptor(path) is not None


def _descriptor(path: Path) -> int | None:
    """The number of the open file that a path like /dev/stdout names. Reopening would overwrite."""
    match = _OPEN_FILE.fullmatch(name := os.path.abspath(path))
    return int(match[1]) if match else _STANDARD_FILES.get(name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary name for a file or folder, which is put in place only on success."""
    path = Path(os.path.abspath(path))
    target = Path(os.path.realpath(path))
    with write_errors_named(path):
        folder = Path(tempfile.gettempdir()) if is_stream(path) else target.parent
        temporary = temporary_name(folder / path.name)  # its ending tells some writers the format
        temporary.touch()  # so that a place which cannot be written to is known before the work
        temporary.unlink()
    try:
        with write_errors_named(path, only_no_room=True):
            yield temporary
        put_in_place(temporary, path)
    finally:
        remove(temporary)


def put_in_place(finished: Path, path: Path) -> None:
    """A link stays a link, a file keeps its mode and owner, and a name in .gz gets gzip."""
    with write_errors_named(path):
        if path.suffix.lower() == ".gz" and finished.is_file():
            _pack(finished)
        if is_stream(path):
            number = _descriptor(path)
            place = path if number is None else os.dup(number)
            with finished.open("rb") as source, open(place, "wb") as stream:
                shutil.copyfileobj(source, stream)
            return
        target = Path(os.path.realpath(path))
        copy_access(target, finished)
        if not (finished.is_dir() and target.is_dir()):
            finished.replace(target)
            return
        displaced = Path(f"{temporary_name(target)}{DISPLACED}")
        target.rename(displaced)
        finished.replace(target)
        remove(displaced)


def copy_access(former: Path, new: Path) -> None:
    """Copies the mode and the owner, as far as the file system and this user's rights allow."""
    with suppress(OSError):
        status = former.stat()
        if stat.S_ISDIR(status.st_mode) == new.is_dir():
            new.chmod(stat.S_IMODE(status.st_mode))
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)


def _pack(path: Path) -> None:
    packed = temporary_name(path.with_name("packed"))
    try:
        with path.open("rb") as source:
            if source.read(len(GZIP_MARK)) == GZIP_MARK:
                return
            source.seek(0)
            # With no name and no time in it, the same text gives the same bytes.
            with packed.open("wb") as file, gzip.GzipFile("", "wb", 6, file, 0) as stream:
                shutil.copyfileobj(source, stream)
        packed.replace(path)
    finally:
        remove(packed)
