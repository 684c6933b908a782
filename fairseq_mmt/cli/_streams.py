"""Standard output and error whose reader, such as ``head``, may leave before the work is done."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO

from fairseq_mmt.common.errors import InputError


class _Stream:
    """Drops what nobody reads any more. Any other failure raises, if ``is_needed``."""

    def __init__(self, stream: TextIO, is_needed: bool) -> None:
        self._stream, self._is_needed, self.is_unread = stream, is_needed, False

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._watched():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._watched():
            self._stream.flush()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.is_unread = True
            # For the commands that this one starts, and for Python's own flush at exit.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self._is_needed and not isinstance(error, BrokenPipeError):
                raise InputError(
                    f"cannot write the standard output: {error.strerror}. Check where it goes, "
                    "and the room on that disk."
                ) from None


@contextmanager
def outliving_readers() -> Iterator[None]:
    """Lets a command go on, and write its files, after the reader of its messages has left."""
    out = sys.stdout and _Stream(sys.stdout, is_needed=True)
    err = sys.stderr and _Stream(sys.stderr, is_needed=False)
    with redirect_stdout(out), redirect_stderr(err):
        yield


def is_unread() -> bool:
    return getattr(sys.stdout, "is_unread", False)


def prints_to_a_new_file() -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdout.fileno())
        return stat.S_ISREG(status.st_mode) and not status.st_size
    return False
