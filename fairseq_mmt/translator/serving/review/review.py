"""One input under review. Threads share it: the page's requests, and the one that fills it in."""

import secrets
import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import fingerprint
from fairseq_mmt.translator.batches.job import NO_PHOTOGRAPH
from fairseq_mmt.translator.requests import Request
from fairseq_mmt.translator.serving import limits
from fairseq_mmt.translator.serving.review.description import Description
from fairseq_mmt.translator.serving.review.reading import Caption, Reading, as_unicode, read
from fairseq_mmt.translator.serving.review.rows import OTHER_PICTURE, ShownRow, edit_view, followed
from fairseq_mmt.translator.serving.review.store import Edit, Store, StoredRow
from fairseq_mmt.translator.serving.views import View

DESCRIPTION = "review.json"


class Change(BaseModel):
    """``revision`` and ``picture`` say what its author was looking at."""

    text: str | None = Field(max_length=limits.TRANSLATION_CHARACTERS)
    is_accepted: bool
    revision: int
    picture: str
    author: str = Field(min_length=1, max_length=64)


class Wanted(NamedTuple):
    id: str
    basis: str
    request: Request


class Review:
    def __init__(self, folder: Path, settings: Callable[[str], object]) -> None:
        """``settings`` gives all besides the row that decides a caption's translation."""
        self.folder, self.uploads, self._settings = folder, folder / "files", settings
        self.description = Description.read(folder / DESCRIPTION)
        self.halt = ""  # why nothing more is translated
        self.has_pictures = False
        self._store, self._lock = Store(folder / "edits.sqlite"), threading.RLock()
        self._stored = {row.id: row for row in self._store.rows()}
        self._reading: Reading | None = None
        self._problem = ""
        self._captions: dict[str, Caption] = {}
        self._wanted: dict[str, Wanted] = {}
        self._epoch = ""  # a page that knows another must fetch all rows
        self._changed: list[str] = []  # the ids, in this epoch

    @property
    def problem(self) -> str:
        """Why the input cannot be read."""
        return self._plain(self._problem)

    def describe(self, description: Description) -> None:
        with self._lock:
            description.write(self.folder / DESCRIPTION)
            self.description = description
            self._read()

    def refresh(self) -> None:
        """Reads the input again if it or a picture has changed."""
        with self._lock:
            if not self._reading or not self._reading.is_current():
                self._read()

    def _read_once(self) -> None:
        """A page may outlive the server, and go on with the next one."""
        if not self._reading and not self._problem:
            self._read()

    def _read(self) -> None:
        try:
            reading = read(*self.description.located(self.uploads), self.folder / "extracted")
        except (InputError, OSError) as error:
            self._reading, self._problem, self._captions = None, str(error), {}
        else:
            rows = followed(list(self._stored.values()), reading.captions)
            self._write([row for row in rows if row != self._stored.get(row.id)])
            self._captions = dict(zip((row.id for row in rows), reading.captions, strict=True))
            self._reading, self._problem = reading, ""
        self.has_pictures = any(caption.picture_stamp for caption in self._captions.values())
        self.plan()

    def plan(self) -> None:
        """Lists what has no translation under today's settings, and what failed."""
        with self._lock:
            self._wanted, self.halt = {}, ""
            # Rows that a person has dealt with can wait.
            for key in sorted(self._captions, key=lambda key: bool(self._stored[key].edit.text)):
                if request := (caption := self._captions[key]).request:
                    own = caption.identity.source, caption.picture_stamp, request.regions
                    basis = fingerprint(self._settings(caption.text), repr([*own, request.size]))
                    if basis != self._stored[key].basis or "error" in self._stored[key].made:
                        self._wanted[key] = Wanted(key, basis, request)
            self._epoch, self._changed = secrets.token_hex(8), []

    def wanted(self, count: int) -> list[Wanted]:
        with self._lock:
            return [] if self.halt else list(islice(self._wanted.values(), count))

    def fill(self, made: Iterable[tuple[Wanted, View]]) -> None:
        """What was asked for before the input or the glossary changed is dropped."""
        with self._lock:
            rows = [
                self._stored[each.id].model_copy(update={"basis": each.basis, "made": dict(view)})
                for each, view in made
                if self._wanted.get(each.id) == each
            ]
            self._write(rows)
            for row in rows:
                del self._wanted[row.id]

    def edit(self, key: str, change: Change) -> tuple[bool, View]:
        """Whether it was stored, and the row. It is not, if another tab was there first."""
        with self._lock:
            self._read_once()
            if (row := self._stored.get(key)) is None:
                raise HTTPException(404, "this review has no such row. Reload the page.")
            old, caption = row.edit, self._captions.get(key)
            if change.revision != old.revision and change.author != old.author:
                is_same = (change.text, change.is_accepted) == (old.text, old.is_accepted)
                return is_same, self._view(key)
            if change.is_accepted and not (change.text or "").strip():
                raise InputError("an empty translation cannot be accepted. Write one first.")
            is_seen = not caption or caption.picture_stamp == change.picture
            edit = Edit(
                text=change.text and as_unicode(change.text).replace("\0", ""),
                is_accepted=change.is_accepted and is_seen,
                revision=old.revision + 1,
                author=change.author,
                picture_stamp=old.picture_stamp,
                picture_hash=old.picture_hash,
                doubt="" if is_seen else OTHER_PICTURE,
            )
            if caption and caption.picture_stamp != old.picture_stamp:
                edit.picture_stamp = caption.picture_stamp
                edit.picture_hash = caption.picture_hash()
            self._write([row.model_copy(update={"edit": edit})])
            return True, self._view(key)

    def row(self, key: str) -> ShownRow:
        with self._lock:
            self._read_once()
            if key not in self._captions:
                raise HTTPException(404, "the input no longer has this row. Reload the page.")
            return self._shown(key)

    def state(self, epoch: str = "", since: int = 0) -> dict[str, Any]:
        """All rows, or for a page that has this ``epoch``, those changed ``since``."""
        with self._lock:
            self._read_once()
            is_whole = epoch != self._epoch
            keys = self._captions if is_whole else dict.fromkeys(self._changed[since:])
            edited = (row for row in self._stored.values() if row.edit.text)
            return {
                "name": self.description.name,
                "is_uploaded": self.description.is_uploaded,
                "epoch": self._epoch,
                "since": len(self._changed),
                "is_whole": is_whole,
                "problem": self.problem,
                "halt": self.halt,
                "warnings": [*map(self._plain, self._reading.warnings if self._reading else ())],
                "rows": [self._view(key) for key in keys if key in self._captions],
                "set_aside": [edit_view(row) for row in edited if row.id not in self._captions],
            }

    def snapshot(self) -> tuple[Reading, list[ShownRow]]:
        with self._lock:
            self.refresh()
            if not self._reading:
                raise InputError(self.problem)
            return self._reading, [self._shown(key) for key in self._captions]

    def _write(self, rows: Sequence[StoredRow]) -> None:
        self._store.write(rows)
        self._stored |= {row.id: row for row in rows}
        self._changed += [row.id for row in rows]

    def _shown(self, key: str) -> ShownRow:
        caption, row = self._captions[key], self._stored[key]
        made = {} if key in self._wanted else row.made
        if error := caption.error or made.get("error"):
            made = {"error": self._plain(error)}
        elif NO_PHOTOGRAPH in made.get("notes", ()) and not self.has_pictures:
            made = {**made, "notes": [note for note in made["notes"] if note != NO_PHOTOGRAPH]}
        return ShownRow(caption, row, made)

    def _view(self, key: str) -> View:
        return self._shown(key).view() if key in self._captions else edit_view(self._stored[key])

    def _plain(self, message: str) -> str:
        """Where the uploads are kept means nothing to the person who sent them."""
        uploads = str(self.uploads)
        return message.replace(uploads + "/", "").replace(uploads, "the uploaded files")
