"""Which of a row's columns or keys hold its caption, its photograph and its wishes."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.vision.folders import PhotoFolders

_LONGEST_PATH = 4096
_PICTURE_FILE = re.compile(r'\.(jpe?g|png|webp|bmp|gif|tiff?|hei[cf]|avif)\s*($|["?#])', re.I)
_PICTURE_NAME = re.compile(
    r"(img|image|photo|pic|picture|file)s?[ _-]?(name|path|file|id|url)?", re.I
)


@dataclass(frozen=True)
class Columns:
    """The names that the user gave. None: the usual name, and for a wish, no column."""

    text: str | None
    image: str | None
    folder: Path  # of the photographs
    gender: str | None = None
    formality: str | None = None
    confined: bool = False  # a picture outside the folder is its row's error, and no URL is fetched

    def by_flag(self) -> dict[str, str]:
        """Those besides the caption's, which a single row may do without."""
        names = {"image": self.image, "gender": self.gender, "formality": self.formality}
        return {f"--{flag}-column": name for flag, name in names.items() if name}

    def photograph(self, name: str) -> Path | None:
        """Also under another letter case or form of accents. A missing one is its row's error."""
        if not (name := name.strip()):
            return None
        path = self.folder / name
        with suppress(InputError, OSError, ValueError):
            path = path if path.exists() else self._folders.find(name) or path
        if self.confined and not Path(os.path.realpath(path)).is_relative_to(self.folder.resolve()):
            raise InputError(f"{name} lies outside the job's folder. Put the picture into it.")
        return path

    def wishes(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """As ``Request`` takes them. The translator judges their spelling."""
        found = {"gender": self.gender, "formality": self.formality}
        values = {wish: value_of(fields, name) for wish, name in found.items() if name}
        return {wish: as_text(value).strip() or None for wish, value in values.items()}

    @cached_property
    def _folders(self) -> PhotoFolders:
        return PhotoFolders([self.folder])


class PictureSearch:
    """Finds the photographs of rows that have no ``image``, by what their other fields hold."""

    def __init__(self, columns: Columns, name: str) -> None:
        self._columns, self._name = columns, name
        self.found: list[str] = []  # the fields that name a photograph which exists
        self._suspected: dict[str, str] = {}  # those that seem to name one, with an example
        self._told: set[str] = set()

    def look_at(self, fields: Mapping[str, Any]) -> None:
        for key, value in fields.items():
            if key in self.found or same_name(key, self._columns.text or "sentence"):
                continue
            text = as_text(value)[:_LONGEST_PATH].strip()
            is_named_so = _PICTURE_NAME.fullmatch(key.strip()) and not Path(text).suffix
            if text and (_PICTURE_FILE.search(text) or is_named_so):
                self._suspected.setdefault(key, text)
                if isinstance(value, str) and os.path.isfile(self._columns.photograph(text) or ""):
                    self.found.append(key)

    def only(self, keys: Iterable[str]) -> str | None:
        """The one among these that names photographs."""
        found = [key for key in keys if key in self.found]
        if len(found) > 1:
            raise InputError(
                f'both "{found[0]}" and "{found[1]}" name photographs. Choose with --image-column.'
            )
        return found[0] if found else None

    def tell(self) -> bool:
        """Says, once for each field, what became of it. False if there never was any."""
        for key in self.found or self._suspected:
            if key in self._told:
                continue
            self._told.add(key)
            if self.found:
                warn(f'{self._name} has no "image", so the photographs are taken from "{key}".')
            else:
                warn(
                    f'{self._name}: no photograph is used. "{key:.40}" seems to name them, but '
                    f'"{self._suspected[key]:.80}" is no file in {self._columns.folder}. Name '
                    "their folder with --images, or their column with --image-column."
                )
        return bool(self._told)


def same_name(name: str, wanted: str) -> bool:
    return len({normalize("NFC", each).strip().casefold() for each in (name, wanted)}) == 1


def key_of(fields: Iterable[str], name: str) -> str | None:
    return name if name in fields else next((key for key in fields if same_name(key, name)), None)


def value_of(fields: Mapping[str, Any], name: str) -> Any:
    return None if (key := key_of(fields, name)) is None else fields[key]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
