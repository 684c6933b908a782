"""The interface of a form: records come out of it, and go back with their changes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from fairseq_mmt.common.errors import InputError

Fields = Mapping[str, Any]
Tell = Callable[[str], None]  # takes each remark for the user on how a file is read
Steps = tuple[str | int, ...]  # the keys and positions that lead into nested JSON
MAX_BLANK_LINES = 2**20  # a whole sheet of Excel's
_NOT_XML = re.compile("[\0-\b\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
EMPTY = "the sentence is empty. Give some words, or remove the line."


class Holder(NamedTuple):
    """The object that holds a record's captions, within an entry of JSON."""

    steps: Steps = ()
    keys: Mapping[str, str] = MappingProxyType({})  # its captions' keys, by their dotted names
    is_last: bool = True  # among the holders in its entry


class CaptionRecord(NamedTuple):
    """A row, an object or a picture. It may hold several captions."""

    line: int  # or its number, in a form with no lines
    place: str  # for messages
    fields: Fields
    error: str | None = None
    text: str = ""  # as the user wrote it
    is_json_line: bool = False
    holder: Holder | None = None  # where ``fields`` are not just those of ``text``


class Added(NamedTuple):
    """The names of the fields that one column of captions gains."""

    translation: str = "translation"
    error: str = "error"
    notes: str = "notes"


class Change(NamedTuple):
    record: CaptionRecord
    replaced: Fields
    added: Fields


class Correction(str):
    """A translation that the user wrote, which goes back as it came."""


class Uncomputed(str):
    """A cell's formula, where the workbook does not hold its value."""


class Writer(ABC):
    kind: str  # stored beside an output, so that a later job knows its form
    has_room = True  # for added fields. With none, the translation takes the caption's place

    @abstractmethod
    def write(self, changes: Iterable[Change], added: list[str], path: Path) -> None:
        """Writes one change for each record, in order. ``added`` names the new fields."""

    @abstractmethod
    def reopened(self, path: Path) -> "CaptionFile":
        """Opens an output that this wrote, which the user may have edited since."""


class TextWriter(Writer):
    @abstractmethod
    def texts(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        """Yields the output's text piece by piece, each as soon as it is known."""

    def printed(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        return map(escaped, self.texts(changes, added, is_file))

    def write(self, changes: Iterable[Change], added: list[str], path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as stream:
            for text in self.printed(changes, added, is_file=True):
                stream.write(text)
                stream.flush()


class CaptionFile(Writer):
    name: str
    remarks: Sequence[str] = ()  # on how it is read, for the user
    has_header = False  # which gives each record the same keys
    is_read_once = False
    has_other_rows = False  # such as totals or blank lines, with neither a caption nor a picture
    # Set by a form that fixes which fields hold these.
    caption_key: str | None = None
    picture_key: str | None = None

    @abstractmethod
    def records(self) -> Iterator[CaptionRecord]: ...

    def surroundings(self) -> str:
        """A hash of what the file holds outside its records, to notice a change there."""
        return ""


def too_many_blanks(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: over a million lines in a row are blank. Give one caption a line."
    )


def added_names(added: Iterable[Added]) -> list[str]:
    return [name for names in added for name in names]


def cell_text(value: str | Sequence[str] | None) -> str:
    """An added field's value as text, for a form that has neither lists nor null."""
    return value if isinstance(value, str) else "; ".join(value or ())


def escaped(text: str) -> str:
    """Text that UTF-8 can hold: half a surrogate pair becomes a backslash escape."""
    return text.encode(errors="backslashreplace").decode()


def xml_text(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(text.splitlines()) if not isinstance(text, Correction) or "\n" in text else text
