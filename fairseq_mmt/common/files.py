"""Reading users' text files, writing without loss, and fingerprints."""

import gzip
import hashlib
import io
import json
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.own_inputs import check_is_no_output
from fairseq_mmt.common.replacement import GZIP_MARK, replacing

MAX_TEXT_BYTES = 2**30
_FINGERPRINT_DIGITS = 16


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Opens a file, through gzip if its name says so."""
    check_is_no_output(path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again.") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


def decode(content: bytes, name: object, composed: bool = True) -> str:
    """UTF-8 as text. ``composed`` joins letters and accents (NFC), which paths must not have."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if content.startswith(GZIP_MARK):
            raise InputError(
                f"{name} is packed with gzip. Unpack it, or end its name in .gz."
            ) from None
        raise not_utf8(name, content.count(b"\n", 0, error.start) + 1) from None
    if (zero := text.find("\0")) >= 0:
        raise has_nul(name, text.count("\n", 0, zero) + 1)
    return unicodedata.normalize("NFC", text) if composed else text


def not_utf8(name: object, line: int) -> InputError:
    return InputError(f"{name}, line {line}: this is not UTF-8. Save it as UTF-8.")


def has_nul(name: object, line: int) -> InputError:
    return InputError(f"{name}, line {line}: there is a NUL, as in UTF-16. Save it as UTF-8.")


def check_text_size(size: int, name: object) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"{name} holds over 1 GiB of text, which is the limit. Split it.")


def read_whole(stream: IO[bytes], name: object) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**20):  # asked for the limit, read would reserve it
        content.write(block)
        check_text_size(content.tell(), name)
    return content.getvalue()


def read_bytes(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return read_whole(stream, path)


def read_text(path: Path, composed: bool = True) -> str:
    return decode(read_bytes(path), path, composed)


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


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_lines(path: Path, lines: Iterable[object]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def fingerprint(*parts: object) -> str:
    """A short hash of byte strings and of values that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        digest.update(len(content).to_bytes(8, "little"))
        digest.update(content)
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


def stream_fingerprint(blocks: Callable[[], Iterable[bytes]]) -> str:
    """What ``fingerprint`` gives for the blocks joined."""
    digest = hashlib.sha256(sum(map(len, blocks())).to_bytes(8, "little"))
    for block in blocks():
        digest.update(block)
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


def file_fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]


def file_state(path: Path) -> object:
    """Names, sizes and times of a file or a folder's files. None if they cannot be read."""
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    except (OSError, ValueError):
        return None
