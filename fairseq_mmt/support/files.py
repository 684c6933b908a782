"""Reading users' text files, writing without loss, and fingerprints."""

import errno
import gzip
import hashlib
import json
import os
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.temporaries import DISPLACED, remove, temporary_name

MAX_TEXT_BYTES = 2**30
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FINGERPRINT_DIGITS = 16
GZIP_MARK = b"\x1f\x8b"


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Opens a file, through gzip if its name says so."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again.") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def decode(content: bytes, name: object, composed: bool = True) -> str:
    """``composed`` joins the letters and accents that macOS writes apart. Paths must stay apart."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if content.startswith(GZIP_MARK):
            raise InputError(
                f"{name} is packed with gzip. Unpack it, or end its name in .gz."
            ) from None
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(f"{name}, line {line}: there is a NUL, as in UTF-16. Save it as UTF-8.")
    return unicodedata.normalize("NFC", text) if composed else text


def read_text(path: Path, composed: bool = True) -> str:
    content = bytearray()
    with open_bytes(path) as stream:
        while block := stream.read(2**20):  # asked for the limit, read would reserve it
            content += block
            if len(content) > MAX_TEXT_BYTES:
                raise InputError(f"{path} holds over 1 GiB of text, which is the limit. Split it.")
    return decode(bytes(content), path, composed)


def split_lines(text: str) -> list[str]:
    """Every line, blank ones too. Unlike ``splitlines``, U+2028 and its kin end no line."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def without_trailing_blanks(lines: list[str]) -> list[str]:
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    return lines[:end]


def read_lines(path: Path) -> list[str]:
    return without_trailing_blanks(split_lines(read_text(path)))


def parse_json(text: str, place: object) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{place}: the JSON is nested too deeply.") from None
    except ValueError as error:
        reason = getattr(error, "msg", error)
        raise InputError(f"{place}: this is not valid JSON ({reason}).") from None


def plain_or_gzipped(path: Path) -> Path:
    zipped = path.with_name(path.name + ".gz")
    return zipped if zipped.exists() and not path.exists() else path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary name for a file or folder, which becomes ``path`` only on success."""
    path = Path(os.path.abspath(path))
    temporary = temporary_name(path)
    displaced = temporary.with_name(temporary.name + DISPLACED)
    try:
        yield temporary
        if temporary.is_dir() and path.is_dir():
            path.rename(displaced)
        temporary.replace(path)
        remove(displaced)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise InputError(f"cannot write {path}: {error.strerror}. Make room on the disk.") from None
    finally:
        remove(temporary)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_lines(path: Path, lines: Iterable[object]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def fingerprint(*parts: Any) -> str:
    """A short hash of byte strings and of values that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        digest.update(len(content).to_bytes(8, "little"))
        digest.update(content)
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


def file_fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


def file_state(path: Path) -> object:
    """What changes when a file, or one in a folder, is replaced."""
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return [(str(each), each.stat().st_size, each.stat().st_mtime_ns) for each in files]
    except (OSError, ValueError):
        return None
