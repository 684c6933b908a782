"""Reads a review's input into captions, and can tell later whether it has changed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.captions.corrections.delivered import (
    delivered_names,
    delivered_text,
    without_delivered,
)
from fairseq_mmt.captions.corrections.identity import (
    Identity,
    as_unicode,
    filled_cells,
    picture_hash,
    short_hash,
)
from fairseq_mmt.captions.formats.columns import Columns, as_text
from fairseq_mmt.captions.formats.folders import files_in
from fairseq_mmt.captions.formats.opening import open_captions
from fairseq_mmt.captions.formats.reading import Slot
from fairseq_mmt.captions.formats.records import Added, added_names
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.jobs.rows import Entry, Form, Row
from fairseq_mmt.captions.requests import Request
from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.review.uploads import is_nearly_full
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint, write_bytes
from fairseq_mmt.common.spreadsheets import bare_cell

_LONG_FILE_BYTES = 2**22


class Caption(NamedTuple):
    line: int
    place: str
    identity: Identity
    cells: dict[str, str]  # as in ``StoredRow``
    text: str
    request: Request | None
    error: str | None
    picture: Path | None
    picture_name: str
    picture_stamp: str  # empty if there is no such file
    # These two are for an input that is itself an output.
    translation: str
    whole_of_version_1: str | None  # ``Identity.whole`` with the added fields, which counted then

    def picture_hash(self) -> str:
        return picture_hash(self.picture) if self.picture_stamp else ""


class Reading(NamedTuple):
    path: Path
    columns: Columns
    state: str
    captions: list[Caption]
    warnings: list[str]
    has_lost_pictures: bool  # a column seems to name some, but none is there
    awaited: dict[Path, str]  # the stamps of the folders in which missing pictures may turn up

    @property
    def is_an_output(self) -> bool:
        return any(caption.whole_of_version_1 for caption in self.captions)

    def is_input_unchanged(self) -> bool:
        return self.state == _state(self.path)

    def is_current(self) -> bool:
        stamps = {row.picture: row.picture_stamp for row in self.captions if row.picture}
        stamps |= self.awaited
        return self.is_input_unchanged() and all(stamp(p) == old for p, old in stamps.items())


def read(
    path: Path, columns: Columns, extracted: Path, is_in_our_language: Callable[[], bool]
) -> Reading:
    """Reads an input's captions. Pictures inside it go to ``extracted``, and not into memory.

    If the input is an output, and ``is_in_our_language``, its translations are read too.
    """
    state, captions, missing = _state(path), list[Caption](), set[Path]()
    _refuse_a_long_file(path, columns)
    remarks: list[str] = []
    form = open_form(path, columns, tell=remarks.append)
    _check_count(form.count or 0)
    lost_key = form.captions.pictures.suspected_key
    for entry in form.entries():
        added = _added_fields(entry) if form.file.has_room else {}
        added = added if added and is_in_our_language() else {}
        for slot, row in zip(entry.slots, entry.rows, strict=True):
            if not row.is_blank:
                captions.append(_caption(form, entry, slot, row, added, extracted))
                _check_count(len(captions))
        if lost_key and (name := as_text(entry.record.fields.get(lost_key)).strip()):
            missing.add(columns.folder / name)
    if not captions:
        raise InputError(f"{path} holds no captions. Choose another file or folder.")
    missing |= {row.picture for row in captions if row.picture and not row.picture_stamp}
    folders = {columns.folder, *(picture.parent for picture in missing)} if missing else ()
    awaited = {folder: stamp(folder) for folder in folders}
    return Reading(path, columns, state, captions, remarks, lost_key is not None, awaited)


def stamp(path: Path) -> str:
    with suppress(OSError, ValueError):
        status = path.stat()
        return fingerprint(str(path), status.st_size, status.st_mtime_ns)
    return ""


def _state(path: Path) -> str:
    files = [path / name for name in files_in(path)] if path.is_dir() else [path]
    return fingerprint([stamp(file) for file in files])


def _refuse_a_long_file(path: Path, columns: Columns) -> None:
    """Counts records only up to the limit, since ``open_form`` takes a minute for all of COCO."""
    if path.is_file() and path.stat().st_size > _LONG_FILE_BYTES:
        records = open_captions(path, columns).records()
        filled = (record for record in records if any(record.fields.values()))
        _check_count(sum(1 for _ in islice(filled, limits.REVIEW_ROWS + 1)))


def _check_count(count: int) -> None:
    if count > limits.REVIEW_ROWS:
        raise InputError(
            f"a review takes up to {limits.REVIEW_ROWS:,} captions, and this has more. Split it, "
            "or use fairseq-mmt translate --input."
        )


def _added_fields(entry: Entry) -> dict[str, Added]:
    """The names of the fields that an earlier job added, by their caption's key."""
    keys = {slot.key for slot in entry.slots}
    names = {key: delivered_names(entry.record.fields, key, len(keys) == 1) for key in keys}
    return {key: added for key, added in names.items() if added}


def _caption(
    form: Form, entry: Entry, slot: Slot, row: Row, added: dict[str, Added], extracted: Path
) -> Caption:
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
    fields = without_delivered(row.fields, added_names([*added.values()]))
    cells = filled_cells(fields)
    return Caption(
        row.line,
        row.place,
        form.identity(fields),
        {key: "" if text in source else short_hash(text) for key, text in cells.items()},
        as_unicode(request.sentence if request else source[0] or row.text),
        request,
        row.error,
        path,
        as_unicode(name) if path else "",
        stamp(path) if path else "",
        _translation(entry, slot, added.get(slot.key)),
        form.identity(row.fields).whole if added else None,
    )


def _translation(entry: Entry, slot: Slot, names: Added | None) -> str:
    if not names or entry.record.error:
        return ""
    count = sum(other.key == slot.key for other in entry.slots)
    try:
        text = as_unicode(delivered_text(entry.record.fields, slot, names, count) or "")
    except InputError as error:
        raise InputError(f"{entry.record.place}: {error}. Mend its {names.translation}.") from None
    return bare_cell(text) if text.strip() else ""
