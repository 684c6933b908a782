"""A user's file that is read several times over, and never held in memory."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fairseq_mmt.common import files
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.own_inputs import check_is_no_output

_BLOCK = 2**20


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


class UserFile:
    """A file, perhaps packed with gzip. A pipe cannot be read twice, so its ``content`` is held."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        check_is_no_output(path)
        self.path, self.name, self.suffix = path, str(path), suffix_of(path)
        self._content = (
            files.read_bytes(path) if content is None and not path.is_file() else content
        )
        self._state = self._current_state()

    def _current_state(self) -> object:
        return files.file_state(self.path) if self._content is None else None

    def _check_unchanged(self) -> None:
        # Or the rows of one reading would get the translations of another's.
        if self._current_state() != self._state:
            raise InputError(f"{self.name} changed while it was being read. Start again.")

    @contextmanager
    def open(self) -> Iterator[BinaryIO | gzip.GzipFile]:
        self._check_unchanged()
        with self.path.open("rb") if self._content is None else io.BytesIO(self._content) as stream:
            is_packed = stream.read(len(files.GZIP_MARK)) == files.GZIP_MARK
            stream.seek(0)
            try:
                yield gzip.GzipFile(fileobj=stream) if is_packed else stream
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(
                    f"{self.name} is not a whole gzip file ({error}). Copy it again."
                ) from None
        self._check_unchanged()

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while block := stream.read(_BLOCK):
                yield block

    def check_is_text(self) -> None:
        """Refuses a file that is too large, holds a NUL or is not UTF-8, and names the line."""
        size = os.path.getsize(self.path) if self._content is None else 0
        files.check_text_size(size, self.name)
        decoder, size, line = codecs.getincrementaldecoder("utf-8")(), 0, 1
        try:
            for block in self.blocks():
                files.check_text_size(size := size + len(block), self.name)
                decoder.decode(block)
                if (zero := block.find(b"\0")) >= 0:
                    raise files.has_nul(self.name, line + block.count(b"\n", 0, zero))
                line += block.count(b"\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise files.not_utf8(self.name, line) from None

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """Opens it as text, with the line ends as they are and no byte-order mark."""
        with self.open() as stream, io.TextIOWrapper(stream, "utf-8-sig", "replace", "") as text:
            yield text

    def __iter__(self) -> Iterator[str]:
        with self.text() as text:
            yield from text


def text_file(path: Path) -> UserFile:
    file = UserFile(path)
    file.check_is_text()
    return file
