"""The key of a correction: hashes of a row's caption and picture, and of what tells twins apart."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from fairseq_mmt.captions.formats.columns import as_text
from fairseq_mmt.captions.formats.records import Fields
from fairseq_mmt.common.files import file_fingerprint, fingerprint

_ID_COLUMN = re.compile(
    r"(?i:(\b|_)((img|sent|coco|uu|gu)?id|sku|ean|gtin|isbn|handle|slug|key|code|number|nr|no))\W*$"
    r"|[a-z]I[dD]$"
)
_LONGEST_ID_COLUMN = 200


class Identity(NamedTuple):
    """Hashes that identify a row, each empty if unknown. Twins are rows with one ``source``."""

    source: str  # the caption, the picture's name, and the wishes for gender and formality
    caption: str = ""  # the same without the picture's name
    whole: str = ""  # the caption and all cells, whether or not their pictures are found
    others: str = ""  # the cells that are no part of the source
    ids: str = ""  # one for each cell that is named like an id, between spaces
    picture: str = ""  # the picture's content


def identity_of(fields: Fields, source: list[str], wishes: Iterable[str | None]) -> Identity:
    """A row's identity, from its fields and what ``Captions.source`` gives for its caption."""
    cells = filled_cells(fields)
    others = {key: "" if text in source else text for key, text in cells.items()}
    ids = {
        key: text and short_hash(_without_leading_zeros(text))
        for key, text in others.items()
        if not text or _is_id_column(key)
    }
    return Identity(
        short_hash(*source),
        short_hash(source[0], *filter(None, wishes)),
        short_hash(source[0], *chain(*cells.items())),
        short_hash(*chain(*others.items())),
        ids_among(ids),
    )


def filled_cells(fields: Fields) -> dict[str, str]:
    """The fields that hold anything, as text, sorted by name."""
    cells = {as_unicode(key): as_text(value).strip() for key, value in fields.items()}
    return {key: text for key, text in sorted(cells.items()) if text}


def ids_among(cell_hashes: Mapping[str, str]) -> str:
    """``Identity.ids``, from a hash for each cell, which is empty for those of the source.

    Not every cell counts as an id, since two rows may well have traded their prices.
    """
    source_columns = sorted(key for key, value in cell_hashes.items() if not value)
    id_cells = (cell for cell in cell_hashes.items() if cell[1] and _is_id_column(cell[0]))
    return " ".join(short_hash(*source_columns, *cell) for cell in id_cells)


def _is_id_column(name: str) -> bool:
    return _ID_COLUMN.search(name[-_LONGEST_ID_COLUMN:]) is not None


def _without_leading_zeros(cell: str) -> str:
    """Evens out a numeric id, since a spreadsheet saves 007 as 7."""
    return cell.lstrip("0") or "0" if cell.isdecimal() else cell


def picture_hash(picture: object) -> str:
    """The hash of a picture's bytes or file. Empty for a URL, or if there is no such file."""
    if isinstance(picture, bytes):
        return fingerprint(picture)
    with suppress(OSError, ValueError):
        if isinstance(picture, Path) and picture.is_file():
            return file_fingerprint(picture)
    return ""


def as_saved(text: str) -> str:
    """The text with line ends and accents normalised, since saving a file may change them."""
    return normalize("NFC", text).replace("\r\n", "\n")


def short_hash(*texts: str) -> str:
    return hashlib.sha256(json.dumps([*map(as_saved, texts)]).encode()).hexdigest()[:12]


def as_unicode(text: str) -> str:
    """Replaces lone surrogates, which a damaged file or a file's name may hold, with "?"."""
    return text.encode(errors="replace").decode()
