"""One input under review. Threads share it: the page's requests, and the one that fills it in."""

import secrets
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from fairseq_mmt.captions.corrections.edits import (
    KEPT,
    OTHER_PICTURE,
    Edit,
    is_same_text,
    text_hash,
)
from fairseq_mmt.captions.corrections.identity import as_unicode
from fairseq_mmt.captions.jobs.job import NO_PHOTOGRAPH
from fairseq_mmt.captions.requests import Request
from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.model import ServedModel
from fairseq_mmt.captions.server.review.description import Description
from fairseq_mmt.captions.server.review.following import followed
from fairseq_mmt.captions.server.review.origins import Origins
from fairseq_mmt.captions.server.review.reading import Caption, Reading, read
from fairseq_mmt.captions.server.review.rows import ShownRow, edit_view
from fairseq_mmt.captions.server.review.store import STORE, Store, StoredRow
from fairseq_mmt.captions.server.review.terms import Terms
from fairseq_mmt.captions.server.views import View
from fairseq_mmt.captions.server.wording import for_the_page
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint

DESCRIPTION = "review.json"
_PICTURE_IS_GONE = "the picture that it was translated with is not found."


class Change(BaseModel):
    """An edit from the page. ``revision`` and ``picture`` say what its author was looking at."""

    text: str | None = Field(max_length=limits.TRANSLATION_CHARACTERS)
    is_accepted: bool
    revision: int
    picture: str
    author: str = Field(min_length=1, max_length=64)
    sequence: int = 0  # rises with each change of one author. 0 is never overtaken


class Wanted(NamedTuple):
    id: str
    basis: str
    request: Request


class Review:
    def __init__(self, folder: Path, model: ServedModel, terms: Terms) -> None:
        self.folder, self.uploads = folder, folder / "files"
        self._model, self._terms = model, terms
        self.description = Description.read(folder / DESCRIPTION)
        self.halt = ""  # why nothing more is translated
        self.has_pictures = False
        self._store, self._lock = Store(folder / STORE), threading.RLock()
        self._stored = {row.id: row for row in self._store.rows()}
        self._reading: Reading | None = None
        self.problem = ""  # why the input cannot be read
        self._captions: dict[str, Caption] = {}
        self._wanted: dict[str, Wanted] = {}
        self._epoch = ""  # a page that knows another must fetch all rows
        self._changed: list[str] = []  # the ids, in this epoch
        self._sequences: dict[tuple[str, str], int] = {}  # the last stored, by row and author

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
        """Reads the input if that was not yet tried, as when a page outlives its server."""
        if not self._reading and not self.problem:
            self._read()

    def _read(self) -> None:
        try:
            path, columns = self.description.located(self.uploads)
            origins = Origins(path, self.folder.parent)
            columns = replace(columns, language=self._model.source_lang)
            is_in_our_language = partial(origins.may_be_in, self._model.target_lang)
            reading = read(path, columns, self.folder / "extracted", is_in_our_language)
        except (InputError, OSError) as error:
            self._reading, self.problem, self._captions = None, self._plain(str(error)), {}
        else:
            rows = followed(list(self._stored.values()), reading.captions, origins)
            self._write([row for row in rows if row != self._stored.get(row.id)])
            self._captions = dict(zip((row.id for row in rows), reading.captions, strict=True))
            self._reading, self.problem = reading, ""
        self.has_pictures = any(caption.picture_stamp for caption in self._captions.values())
        self.plan()

    def plan(self) -> None:
        """Queues the rows that failed, or have no translation under the present settings."""
        with self._lock:
            self._wanted, self.halt = {}, ""
            # Rows that a person has dealt with can wait.
            for key in sorted(self._captions, key=lambda key: bool(self._stored[key].edit.text)):
                caption = self._captions[key]
                if (request := caption.request) and not self._has_lost_its_picture(key):
                    settings = self._model.settings, self._terms.used_in(caption.text)
                    inputs = caption.identity.source, caption.picture_stamp, request.regions
                    basis = fingerprint(settings, repr([*inputs, request.size]))
                    if basis != self._stored[key].basis or "error" in self._stored[key].made:
                        self._wanted[key] = Wanted(key, basis, request)
            self._epoch, self._changed = secrets.token_hex(8), []

    def wanted(self, count: int) -> list[Wanted]:
        with self._lock:
            return [] if self.halt else list(islice(self._wanted.values(), count))

    def fill(self, views: Iterable[tuple[Wanted, View]]) -> None:
        """Stores translations, except those asked for before the input or the glossary changed."""
        with self._lock:
            rows = [
                self._filled(wanted, view)
                for wanted, view in views
                if self._wanted.get(wanted.id) == wanted
            ]
            self._write(rows)
            for row in rows:
                del self._wanted[row.id]

    def _filled(self, wanted: Wanted, view: View) -> StoredRow:
        row, caption = self._stored[wanted.id], self._captions[wanted.id]
        if "error" in view:
            earlier = {"text": row.made["text"]} if "text" in row.made else {}
            return row.but(basis=wanted.basis, made={**view, **earlier})
        edit = row.edit.beside_translation(view["text"])
        if edit.text and row.edit.is_of_unknown_origin:
            edit.picture_hash = caption.picture_hash()
        has_picture = bool(caption.picture)
        return row.but(basis=wanted.basis, made=view, edit=edit, is_made_with_picture=has_picture)

    def edit(self, key: str, change: Change) -> tuple[bool, Mapping[str, object]]:
        """Returns whether the change was stored, and the row as the page shows it."""
        with self._lock:
            self._read_once()
            # A closing tab sends its last edit at once, and another tab may send that again.
            if 0 < change.sequence <= self._sequences.get((key, change.author), 0):
                return True, self._view(key) if key in self._captions else {}
            if is_stored := self._apply(key, change):
                self._sequences[key, change.author] = change.sequence
            return is_stored, self._view(key)

    def _apply(self, key: str, change: Change) -> bool:
        """False if another tab has changed the row to something else meanwhile."""
        if (row := self._stored.get(key)) is None:
            raise HTTPException(404, "this review has no such row. Reload the page.")
        old, caption = row.edit, self._captions.get(key)
        if change.revision != old.revision and change.author != old.author:
            return (change.text, change.is_accepted) == (old.text, old.is_accepted)
        if change.is_accepted and not (change.text or "").strip():
            raise InputError("an empty translation cannot be accepted. Write one first.")
        is_seen = not caption or caption.picture_stamp == change.picture
        text = change.text and as_unicode(change.text).replace("\0", "")
        edit = Edit(
            text=text,
            is_edited=_is_edited(text, row, caption),
            is_accepted=change.is_accepted and is_seen,
            revision=old.revision + 1,
            author=change.author,
            picture_stamp=old.picture_stamp,
            picture_hash=old.picture_hash,
            doubt="" if is_seen else OTHER_PICTURE,
        )
        if caption and (caption.picture_stamp != old.picture_stamp or not old.picture_hash):
            edit.picture_stamp = caption.picture_stamp
            edit.picture_hash = caption.picture_hash()
        self._write([row.but(edit=edit)])
        return True

    def row(self, key: str) -> ShownRow:
        with self._lock:
            self._read_once()
            if key not in self._captions:
                raise HTTPException(404, "the input no longer has this row. Reload the page.")
            return self._shown(key)

    def state(self, epoch: str = "", since: int = 0) -> dict[str, object]:
        """What the page shows: all rows, or those changed ``since``, if it has this ``epoch``."""
        with self._lock:
            self._read_once()
            is_whole, is_uploaded = epoch != self._epoch, self.description.is_uploaded
            warnings = self._reading.warnings if self._reading else ()
            keys = self._captions if is_whole else dict.fromkeys(self._changed[since:])
            edited = (row for row in self._stored.values() if row.edit.text)
            return {
                "name": self.description.name,
                "is_uploaded": is_uploaded,
                "epoch": self._epoch,
                "since": len(self._changed),
                "is_whole": is_whole,
                "problem": for_the_page(self.problem, is_uploaded),
                "halt": for_the_page(self.halt, is_uploaded),
                "warnings": [for_the_page(self._plain(text), is_uploaded) for text in warnings],
                "rows": [self._view(key) for key in keys if key in self._captions],
                "set_aside": [edit_view(row) for row in edited if row.id not in self._captions],
            }

    def snapshot(self) -> tuple[Reading, list[ShownRow]]:
        with self._lock:
            self.refresh()
            if not self._reading:
                raise InputError(self.problem)
            return self._reading, [self._shown(key) for key in self._captions]

    def note_download(self, rows: Iterable[ShownRow]) -> None:
        """Records the hash of each downloaded text, to know it when that file is opened here."""
        with self._lock:
            changed = []
            for shown in rows:
                row, text = self._stored[shown.stored.id], shown.outcome().text
                if text and (hashed := text_hash(text)) not in row.downloaded:
                    downloaded = {**row.downloaded, hashed: shown.stored.edit.text is None}
                    changed.append(row.but(downloaded=downloaded))
            self._store.write(changed)
            self._stored |= {row.id: row for row in changed}

    def _has_lost_its_picture(self, key: str) -> bool:
        """Whether a finished row's picture is gone, so that it would be redone without one."""
        caption, row = self._captions[key], self._stored[key]
        is_finished = row.is_made_with_picture or bool(caption.translation)
        is_lost = self._reading is not None and self._reading.has_lost_pictures
        return is_lost and is_finished and not caption.picture

    def _write(self, rows: Sequence[StoredRow]) -> None:
        self._store.write(rows)
        self._stored |= {row.id: row for row in rows}
        self._changed += [row.id for row in rows]

    def _shown(self, key: str) -> ShownRow:
        caption, row = self._captions[key], self._stored[key]
        made = View() if key in self._wanted else row.made
        lost = _PICTURE_IS_GONE if self._has_lost_its_picture(key) else None
        if error := caption.error or lost or made.get("error"):
            made = {"error": self._plain(error)}
            if earlier := row.made.get("text") or caption.translation:
                made |= {"text": earlier, "notes": [KEPT] if row.edit.text is None else []}
        elif NO_PHOTOGRAPH in made.get("notes", ()) and not self.has_pictures:
            made = {**made, "notes": [note for note in made["notes"] if note != NO_PHOTOGRAPH]}
        return ShownRow(caption, row, made)

    def _view(self, key: str) -> Mapping[str, object]:
        if key not in self._captions:
            return edit_view(self._stored[key])
        return self._shown(key).view(self.description.is_uploaded)

    def _plain(self, message: str) -> str:
        """The message without the uploads' folder, which means nothing to whoever sent them."""
        uploads = str(self.uploads)
        return message.replace(uploads + "/", "").replace(uploads, "the uploaded files")


def _is_edited(text: str | None, row: StoredRow, caption: Caption | None) -> bool:
    """Whether the words are the person's own. An accepted translation never becomes so."""
    if text is None:
        return False
    if row.edit.text is not None and is_same_text(text, row.edit.text):
        return row.edit.is_edited
    return not is_same_text(text, row.made.get("text") or (caption.translation if caption else ""))
