"""Looks into an uploaded table before it is read: its columns, its sheets and its pictures."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fairseq_mmt.captions.formats.columns import Columns, as_text
from fairseq_mmt.captions.formats.json_leaves import leaves_of
from fairseq_mmt.captions.formats.opening import WORKBOOKS, open_captions
from fairseq_mmt.captions.formats.records import Fields
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.review.description import Description
from fairseq_mmt.common.errors import InputError

_RECORDS, _MOST_COLUMNS, _EXAMPLE_CHARACTERS = 1000, 500, 80


class Column(NamedTuple):
    name: str
    example: str
    is_usual: bool  # whether its name alone makes it the captions'


class _UncheckedColumns(Columns):
    """Opens a table although its header leaves the captions' column in doubt."""

    def check_header(self, names: Sequence[str], place: str) -> None:
        pass


class _AnyColumns(_UncheckedColumns):
    """Opens a table none of whose columns has a usual name."""

    def names_captions(self, keys: Iterable[str]) -> bool:
        return sum(bool(key.strip()) for key in keys) > 1


def columns_of(path: Path, sheet: str | None) -> list[Column]:
    """The columns in the first records. Empty for a folder, plain text, or an unreadable file."""
    usual = Columns(None, None, path.parent)
    examples: dict[str, str] = {}
    for kind in () if path.is_dir() else (_UncheckedColumns, _AnyColumns):
        with suppress(InputError, OSError):
            file = open_captions(path, kind(None, None, path.parent, confined=True, sheet=sheet))
            for record in islice(file.records(), _RECORDS):
                for name, text in _cells(record.fields) if not record.error else ():
                    examples[name] = examples.get(name) or text
            if len(examples) > 1 and usual.names_captions(examples):
                break
            if kind is _UncheckedColumns:
                examples = {}
    columns = [Column(name, text, usual.names_captions([name])) for name, text in examples.items()]
    return columns[:_MOST_COLUMNS] if len(columns) > 1 else []


def _cells(fields: Fields) -> Iterator[tuple[str, str]]:
    for leaf in leaves_of(fields):
        text = "" if isinstance(leaf.value, bytes) else as_text(leaf.value)
        if leaf.name.strip():
            yield leaf.name, " ".join(text[:_EXAMPLE_CHARACTERS].split())


def sheets_of(path: Path) -> list[str]:
    """The titles of a workbook's sheets. Empty for another file, or one that does not open."""
    if path.suffix.lower() not in WORKBOOKS:
        return []
    import openpyxl  # which takes a second

    # Reading the captions says what is wrong with a workbook, and refuses one that is too large.
    with suppress(InputError, OSError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        open_captions(path, _AnyColumns("sentence", None, path.parent))
        with closing(openpyxl.load_workbook(path, read_only=True, keep_links=False)) as workbook:
            return [sheet.title for sheet in workbook.worksheets]
    return []


def named_pictures(description: Description, uploads: Path) -> set[PurePosixPath]:
    """Where in the uploads the input expects its pictures, whether or not they are there."""
    with suppress(InputError, OSError):
        path, columns = description.located(uploads)
        form = open_form(path, columns, tell=lambda _: None)
        if key := form.captions.pictures.suspected_key:
            form = open_form(path, replace(columns, image=key), tell=lambda _: None)
        requests = (row.request for row in islice(form.rows(), limits.REVIEW_ROWS))
        paths = (request.image for request in requests if request)
        names = (str(path.relative_to(uploads)) for path in paths if isinstance(path, Path))
        places = {PurePosixPath(name.replace("\\", "/")) for name in names}
        return {place for place in places if ".." not in place.parts}
    return set()
