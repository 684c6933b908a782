"""Finds the field that holds a record's picture, and the picture that it names."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fairseq_mmt.captions.formats.columns import (
    PICTURE_FILE,
    Columns,
    as_text,
    is_picture_key,
    key_of,
    value_of,
)
from fairseq_mmt.captions.formats.records import CaptionFile, Fields, Uncomputed
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.vision.folders import PhotoFolders
from fairseq_mmt.vision.photos import is_photo

_LONGEST_PATH = 4096
# Of several in one cell, as WooCommerce writes them, the first is the product's main picture.
_URL = re.compile(r"(https?:)?(//[^/\s].*?)(?:[,|;]\s*https?://.*)?", re.I | re.S)


class Url(str):
    """The address of a picture that is to be fetched."""


class Pictures:
    """Learns which fields name pictures from the records that ``look_at`` is shown."""

    def __init__(self, file: CaptionFile, columns: Columns) -> None:
        self._file, self._columns = file, columns
        self._fetches = bool(columns.fetches) and not columns.confined
        self._named = columns.image or "image"
        self._has_named = self._passes_over_urls = False
        self._with_files: list[str] = []
        self._with_urls: list[str] = []
        self._suspected: dict[str, str] = {}  # those that seem to name one, with an example
        self.are_used = False

    @property
    def keys(self) -> list[str]:
        """The fields that pictures are taken from, the preferred one first."""
        guessed = self._with_files or self._with_urls * self._fetches
        return [self._named] * self._has_named + guessed

    @property
    def _suspects(self) -> dict[str, str]:
        """Fields that seem to name pictures, with an example. File names go before ids."""
        with_names = {k: text for k, text in self._suspected.items() if PICTURE_FILE.search(text)}
        return {} if self.keys else with_names or self._suspected

    @property
    def suspected_key(self) -> str | None:
        """The only field that seems to name pictures, if none of those pictures exists."""
        return next(iter(self._suspects)) if len(self._suspects) == 1 else None

    def look_at(self, fields: Fields, caption_keys: Collection[str]) -> None:
        named = key_of(fields, self._named)
        self._has_named |= named is not None
        if not self._columns.image and not (named and (self._file.has_header or fields[named])):
            for key, value in fields.items():
                if value and key not in caption_keys and key not in self._with_files:
                    self._look_at_field(key, value)
        for key in self.keys:
            if value := value_of(fields, key):
                is_passed_over = not self._fetches and bool(_url(value))
                self._passes_over_urls |= is_passed_over
                self.are_used |= not is_passed_over

    def _look_at_field(self, key: str, value: object) -> None:
        if isinstance(value, bytes):
            self._with_files += [key] * is_photo(value)
            return
        text = as_text(value)[:_LONGEST_PATH]
        is_named_so = is_picture_key(key) or key == self._file.picture_key
        if url := _url(value):
            if key not in self._with_urls and (is_named_so or PICTURE_FILE.search(url)):
                self._with_urls.append(key)
        elif PICTURE_FILE.search(text) or (is_named_so and not os.path.splitext(text)[1]):
            if key not in self._suspected or not PICTURE_FILE.search(self._suspected[key]):
                self._suspected[key] = text.strip()
            if isinstance(value, str) and self._is_there(text):
                self._with_files.append(key)

    def _is_there(self, name: str) -> bool:
        try:
            return os.path.isfile(self._path(name) or "")
        except InputError:
            return True  # so that its row says why it cannot be used

    def key(self, fields: Fields) -> str | None:
        """The field that holds this record's picture."""
        keys = [key for name in self.keys if (key := key_of(fields, name)) is not None]
        keys = [key for key in keys if self._file.has_header or fields[key]]
        if len(keys) > 1 and keys[0] != key_of(fields, self._named):
            raise InputError(
                f'both "{keys[0]}" and "{keys[1]}" name photographs. Choose with --image-column.'
            )
        return keys[0] if keys else None

    def of(self, fields: Fields) -> Path | bytes | Url | None:
        value = None if (key := self.key(fields)) is None else fields[key]
        if value is None or isinstance(value, bytes):
            return value
        if isinstance(value, Uncomputed) or not isinstance(value, str):
            raise unusable(str(key), value, "a picture's name", "--image-column")
        if url := _url(value):
            return url if self._fetches else None
        return self._path(value)

    def _path(self, name: str) -> Path | None:
        """A picture's path, also in another letter case or form of accents. It may not exist."""
        if not name.strip():
            return None
        path = self._columns.folder / name
        if not os.path.exists(path):
            path = self._columns.folder / name.strip()
            with suppress(InputError, OSError, ValueError):
                path = self._folders.find(name.strip()) or path
        if self._columns.confined and (fault := outside_fault(name, path, self._columns.folder)):
            raise InputError(fault)
        return path

    @cached_property
    def _folders(self) -> PhotoFolders:
        return PhotoFolders(self._columns.folders)

    def remarks(self) -> list[str]:
        """Tells the user which fields pictures are taken from, or why none is used."""
        name = self._file.name
        remarks = [
            f'{name} has no "image", so the photographs are taken from "{key}".'
            for key in self.keys[self._has_named :]
            if key != self._file.picture_key
        ]
        if self._passes_over_urls or (self._with_urls and not self.keys):
            fix = "" if self._columns.fetches is None else " To fetch them, pass --fetch-pictures."
            if not self.keys and self._file.picture_key:
                fix += " If you have them, name their folder with --images."
            remarks.append(f"{name}: the pictures that are named by URL are not used.{fix}")
        else:
            remarks += [
                f'{name}: no photograph is used. "{key:.40}" seems to name them, but '
                f'"{example:.80}" is no file in {self._columns.folder}. Name their folder with '
                "--images, or their column with --image-column."
                for key, example in self._suspects.items()
            ]
        return remarks


def _url(value: object) -> Url | None:
    match = _URL.fullmatch(value.strip()) if isinstance(value, str) and len(value) < 2**16 else None
    return Url((match[1] or "https:") + match[2].rstrip()) if match else None


def outside_fault(name: str, path: Path, folder: Path) -> str | None:
    """The error for a file ``name`` whose ``path`` leads out of ``folder``, also by a link."""
    with suppress(ValueError):  # a NUL, which no name has
        if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
            return None
    return f"{name} lies outside the job's folder. Put the file into it."


def unusable(key: str, value: object, wanted: str, flag: str) -> InputError:
    if isinstance(value, Uncomputed):
        return InputError(
            f'"{key}" is a formula, and the workbook does not hold its value. Open it in a '
            "spreadsheet, and save it."
        )
    shown = "missing" if value is None else f"{as_text(value):.60}"
    return InputError(f'"{key}" must be {wanted}, but is {shown}. {flag} names another key.')
