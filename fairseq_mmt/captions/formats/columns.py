"""Which of a record's columns or keys hold its captions, its photograph and its wishes."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

from fairseq_mmt.captions.formats.records import Fields
from fairseq_mmt.common.errors import InputError, first_few
from fairseq_mmt.common.json_text import stand_in

PICTURE_ENDING = r"\.(?:jpe?g|jfif|png|webp|bmp|gif|tiff?|hei[cf]|avif)"
PICTURE_NAME = re.compile(rf"{PICTURE_ENDING}$", re.I)
PICTURE_FILE = re.compile(rf'{PICTURE_ENDING}\s*($|["?#])', re.I)
PICTURE_KEY = re.compile(
    r"(img|image|photo|pic|picture|file)s?[ _-]?(name|path|file|id|url|src|link)?s?", re.I
)
_CAPTION_KEY = re.compile(r"captions?|text|alt([ _-]?text)?")
# The text of a conversation's turn, as LLaVA and chat templates have it.
TURN_KEY = re.compile(
    r"(?:^|\.)(?:conversations?|messages|turns|dialog(?:ue)?)\.(?:value|content)$"
)
MAX_TITLE_ROWS = 30
_ascii_json = json.JSONEncoder(default=stand_in).encode


@dataclass(frozen=True)
class Columns:
    """How to read a file: the columns that the user named, and where its pictures are."""

    text: str | Sequence[str] | None  # None, here and for the image: one with a usual name
    image: str | None
    folder: Path  # of the photographs
    gender: str | None = None
    formality: str | None = None
    confined: bool = False  # a picture outside the folder is its row's error, and no URL is fetched
    fetches: bool | None = None  # pictures that are named by URL. None: there is no flag for it
    sheet: str | None = None
    further_folders: Sequence[Path] = ()
    language: str | None = None  # that is wanted, where a picture has captions in several

    @property
    def texts(self) -> list[str]:
        return [self.text] if isinstance(self.text, str) else [*dict.fromkeys(self.text or ())]

    @property
    def folders(self) -> list[Path]:
        return [self.folder, *self.further_folders]

    def beside(self, path: Path | None) -> "Columns":
        """These columns, with ``path`` as the pictures' folder if it is a folder."""
        return replace(self, folder=path, further_folders=()) if path and path.is_dir() else self

    def by_flag(self) -> list[tuple[str, str]]:
        """Each column that the user named, as its flag and its name."""
        others = {"image": self.image, "gender": self.gender, "formality": self.formality}
        named = [*(("text", name) for name in self.texts), *others.items()]
        return [(f"--{flag}-column", name) for flag, name in named if name]

    def names_captions(self, keys: Iterable[str]) -> bool:
        if self.texts:
            return any(same_name(key, self.texts[0]) for key in keys)
        return bool(_usual_keys(tuple(keys)))

    def caption_keys(self, keys: Collection[str]) -> list[str]:
        """The captions' keys as ``keys`` spell them. A missing one keeps the user's spelling."""
        if self.texts:
            return [key_of(keys, name) or name for name in self.texts]
        return [*_usual_keys(tuple(keys))[:1]] or ["sentence"]

    def check_one_candidate(self, keys: Iterable[str]) -> None:
        if not self.text and len(usual := _usual_keys(tuple(keys))) > 1:
            raise InputError(
                f'both "{usual[0]}" and "{usual[1]}" may hold the captions. Choose with '
                "--text-column, which may be repeated."
            )

    def check_header(self, names: Sequence[str], place: str) -> None:
        try:
            self.check_one_candidate(dict.fromkeys(names))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        wanted = [("--text-column", key) for key in self.caption_keys(names)]
        pictures = [("--image-column", "image")] if key_of(names, "image") else []
        for flag, name in (*wanted, *self.by_flag(), *([] if self.image else pictures)):
            count = names.count(name) or sum(same_name(other, name) for other in names)
            if count > 1:
                raise InputError(f'{place}: {count} columns are named "{name}". Rename one.')
            if not count:
                raise InputError(
                    f'{place}: no column is named "{name}". There are: {listed(names)}. A row '
                    f"at the top must name the columns. Choose one with {flag}."
                )

    def heading_row(self, rows: Sequence[Sequence[str]]) -> int | None:
        """The index of the row of column names. Titles above it are narrower, or set apart."""
        widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
        fitting = [
            at
            for at, row in enumerate(rows)
            if self.names_captions(row)
            and not any(PICTURE_FILE.search(cell) for cell in row)
            and (max(widths[:at], default=0) < max(widths[at], 2) or not widths[at - 1])
        ]
        # A title may be "Captions" too.
        return min(fitting, key=lambda at: widths[at] == 1, default=None)

    def wishes(self, fields: Fields) -> dict[str, str | None]:
        """A record's gender and formality, where their columns are named. Not yet checked."""
        columns = {"gender": self.gender, "formality": self.formality}
        values = {wish: value_of(fields, name) for wish, name in columns.items() if name}
        return {wish: as_text(value).strip() or None for wish, value in values.items()}


@lru_cache(maxsize=256)
def _usual_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    if sentence := key_of(keys, "sentence"):
        return (sentence,)
    at_the_top = tuple(key for key in keys if _CAPTION_KEY.fullmatch(_folded(key)))
    return at_the_top or tuple(filter(is_nested_caption_key, keys))


def is_nested_caption_key(name: str) -> bool:
    """Whether a dotted key names a caption, as ``meta.caption`` or ``conversations.value``."""
    outer, _, key = _folded(name).rpartition(".")
    is_usual = key == "sentence" or _CAPTION_KEY.fullmatch(key) or TURN_KEY.search(_folded(name))
    return bool(outer and is_usual) and " " not in outer


def is_picture_key(name: str) -> bool:
    """Whether a key names a picture, also as ``meta.image`` or ``image.url``."""
    return any(PICTURE_KEY.fullmatch(key.strip()) for key in name.split(".")[-2:])


def listed(names: Iterable[str]) -> str:
    return first_few([f"{name:.40}" for name in names if name], 12)


def distinct(names: Sequence[str]) -> list[str]:
    """A header's names as unique keys: a repeated name gains its column's number."""
    keys: dict[str, None] = {}
    for at, name in enumerate(names, 1):
        while name in keys:
            name = f"{name}_{at}"
        keys[name] = None
    return list(keys)


def caseless(name: object) -> str:
    """A name as it compares where letter case and the form of accents do not count."""
    return normalize("NFC", str(name)).casefold()


@lru_cache(maxsize=1024)
def _folded(name: str) -> str:
    return caseless(name).strip()


def same_name(name: str, wanted: str) -> bool:
    return _folded(name) == _folded(wanted)


def key_of(keys: Collection[str], name: str) -> str | None:
    if name in keys:
        return name
    wanted = _folded(name)
    return next((key for key in keys if _folded(key) == wanted), None)


def value_of(fields: Fields, name: str) -> object:
    return None if (key := key_of(fields, name)) is None else fields[key]


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return _ascii_json(value) if isinstance(value, float | dict | list | bool) else stand_in(value)
