"""What the readers of tables and of lines share."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from unicodedata import normalize

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.translator.requests import Request
from fairseq_mmt.vision.folders import PhotoFolders

ADDED = ("translation", "error")


@dataclass(frozen=True)
class Columns:
    """Where a row's caption and photograph are. None: the usual name."""

    text: str | None
    image: str | None
    folder: Path  # of the photographs

    def photograph(self, name: str) -> Path | None:
        """Also under another letter case or form of accents. A missing one is its row's error."""
        if not (name := name.strip()):
            return None
        path = self.folder / name
        with suppress(InputError, OSError, ValueError):
            return path if path.exists() else self._folders.find(name) or path
        return path

    @cached_property
    def _folders(self) -> PhotoFolders:
        return PhotoFolders([self.folder])


class Row(NamedTuple):
    line: int
    fields: Mapping[str, Any]  # by name, for JSON
    request: Request | None = None  # a blank row of a table has neither this nor an error
    error: str | None = None
    cells: tuple[str, ...] = ()  # as a table has them


class Outcome(NamedTuple):
    details: Mapping[str, Any]  # what --json prints of a translation
    error: str | None = None

    @property
    def text(self) -> str:
        return self.details.get("translation", "")


class Form(Protocol):
    """A kind of file, which is read as rows and written again with their outcomes."""

    @property
    def count(self) -> int | None: ...

    def rows(self) -> Iterator[Row]: ...

    def opening(self) -> str: ...

    def written(self, row: Row, outcome: Outcome) -> str: ...


def same_name(name: str, wanted: str) -> bool:
    return len({normalize("NFC", each).strip().casefold() for each in (name, wanted)}) == 1


def kept_names(names: Iterable[str], added: Iterable[str] = ADDED) -> list[str]:
    """A user's own column ``translation`` lives on as ``old_translation``."""
    kept, added = list(names), list(added)
    for at, name in enumerate(kept):
        if name in added:
            while name in kept:
                name = f"old_{name}"
            kept[at] = name
    return kept


def json_line(row: Row, outcome: Outcome, details: bool) -> str:
    """The row's own fields, and then the translation or, with ``details``, all about it."""
    added = {"translation": None if outcome.error else outcome.text, "error": outcome.error}
    if details:
        added = {**added, **outcome.details}
    elif "nbest" in outcome.details:
        added["nbest"] = outcome.details["nbest"]
    # These describe the source again, and take the place of what the row said of it.
    names = kept_names(row.fields, added.keys() - {"image", "size", "words", "regions"})
    record = {**dict(zip(names, row.fields.values(), strict=True)), **added}
    line = json.dumps(record, ensure_ascii=False)
    # Half a surrogate pair has no UTF-8, and goes back out as the escape that it came in as.
    return line.encode(errors="backslashreplace").decode() + "\n"
