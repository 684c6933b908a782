"""Reads a review's input into captions, and can tell later whether it has changed."""

import io
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.sources.captions.columns import Columns, as_text
from fairseq_mmt.sources.captions.folders import files_in
from fairseq_mmt.sources.captions.opening import open_captions
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import file_fingerprint, fingerprint, write_bytes
from fairseq_mmt.translator.batches.forms import open_form
from fairseq_mmt.translator.batches.outputs import short_hash
from fairseq_mmt.translator.batches.rows import Form, Row
from fairseq_mmt.translator.requests import Request
from fairseq_mmt.translator.serving import limits
from fairseq_mmt.translator.serving.review.identity import Identity
from fairseq_mmt.translator.serving.review.uploads import is_nearly_full

_LONG_FILE_BYTES = 2**22
_ONE_READER = threading.Lock()  # since the standard error is the whole process's


class Caption(NamedTuple):
    line: int
    place: str
    identity: Identity
    text: str
    request: Request | None
    error: str | None
    picture: Path | None
    picture_name: str
    picture_stamp: str  # empty if there is no such file

    def picture_hash(self) -> str:
        with suppress(OSError):
            return file_fingerprint(self.picture) if self.picture and self.picture_stamp else ""
        return ""


class Reading(NamedTuple):
    path: Path
    columns: Columns
    state: str
    captions: list[Caption]
    warnings: list[str]

    def is_input_unchanged(self) -> bool:
        return self.state == _state(self.path)

    def is_current(self) -> bool:
        stamps = {each.picture: each.picture_stamp for each in self.captions if each.picture}
        return self.is_input_unchanged() and all(stamp(p) == old for p, old in stamps.items())


def read(path: Path, columns: Columns, extracted: Path) -> Reading:
    """Pictures that lie inside the input are written to ``extracted``, and not held in memory."""
    state, captions = _state(path), list[Caption]()
    with caught_warnings() as warnings:
        _refuse_a_long_file(path, columns)
        form = open_form(path, columns)
        _check_count(form.count or 0)
        for row in form.rows():
            if row.request or row.error:
                captions.append(_caption(form, row, extracted))
                _check_count(len(captions))
    if not captions:
        raise InputError(f"{path} holds no captions. Choose another file or folder.")
    return Reading(path, columns, state, captions, [*dict.fromkeys(warnings)])


def stamp(path: Path) -> str:
    with suppress(OSError, ValueError):
        status = path.stat()
        return fingerprint(str(path), status.st_size, status.st_mtime_ns)
    return ""


def as_unicode(text: str) -> str:
    """A damaged file, or a file's name, may hold what is no character."""
    return text.encode(errors="replace").decode()


def _state(path: Path) -> str:
    files = [path / name for name in files_in(path)] if path.is_dir() else [path]
    return fingerprint([stamp(each) for each in files])


def _refuse_a_long_file(path: Path, columns: Columns) -> None:
    """Opening a form reads all of it, which takes a minute for the whole of COCO."""
    if path.is_file() and path.stat().st_size > _LONG_FILE_BYTES:
        filled = (
            each for each in open_captions(path, columns).records() if any(each.fields.values())
        )
        _check_count(sum(1 for _ in islice(filled, limits.REVIEW_ROWS + 1)))


def _check_count(count: int) -> None:
    if count > limits.REVIEW_ROWS:
        raise InputError(
            f"a review takes up to {limits.REVIEW_ROWS:,} captions, and this has more. Split it, "
            "or use fairseq-mmt translate --input."
        )


def _caption(form: Form, row: Row, extracted: Path) -> Caption:
    request, source = row.request, form.source(row.fields)
    picture, name = request.image if request else None, "".join(source[1:2])
    if request and isinstance(picture, bytes):
        file, name = extracted / fingerprint(picture), ""
        request = replace(request, image=file)
        if not file.exists():
            if is_nearly_full(extracted.parent):
                raise InputError("the server's disk has no room for the pictures. Make room on it.")
            write_bytes(file, picture)
        picture = file
    path = Path(picture) if isinstance(picture, str | Path) else None
    return Caption(
        row.line,
        row.place,
        _identity(row, source),
        as_unicode(request.sentence if request else source[0] or row.text),
        request,
        row.error,
        path,
        as_unicode(name) if path else "",
        stamp(path) if path else "",
    )


def _identity(row: Row, source: list[str]) -> Identity:
    texts = {as_unicode(key): as_text(value).strip() for key, value in row.fields.items()}
    texts = {key: text for key, text in sorted(texts.items()) if text}
    cells = {key: "" if text in source else short_hash(text) for key, text in texts.items()}
    return Identity(short_hash(*source), cells, short_hash(source[0], *chain(*texts.items())))


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """What a form tells the terminal, such as that no picture is used, is for the page too."""
    found: list[str] = []
    reader = threading.current_thread()

    class Listener(io.StringIO):
        def write(self, text: str) -> int:
            if threading.current_thread() is not reader:
                return terminal.write(text)
            if text.startswith("warning: "):
                found.append(text.removeprefix("warning: "))
            return len(text)

    with _ONE_READER:
        terminal = sys.stderr
        with redirect_stderr(Listener()):
            yield found
