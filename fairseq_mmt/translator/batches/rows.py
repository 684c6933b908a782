"""What the readers of tables and of lines share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from fairseq_mmt.translator.requests import Request

ADDED = ("translation", "error", "notes")
Fields = Mapping[str, Any]


class Row(NamedTuple):
    line: int  # no other row of the job has it
    fields: Fields  # by name
    request: Request | None = None  # a blank row of a table has neither this nor an error
    error: str | None = None
    # The row as the user wrote it, which goes back out unchanged. A form has one of the two.
    table_text: str = ""
    json_text: str = ""

    @property
    def place(self) -> str:
        """Within the input, for messages."""
        return f"line {self.line}"


class Outcome(NamedTuple):
    details: Mapping[str, Any]  # what --json prints of a translation
    error: str | None = None
    is_correction: bool = False  # the text is the user's own

    @property
    def text(self) -> str:
        return self.details.get("translation", "")

    @property
    def notes(self) -> Sequence[str]:
        return self.details.get("notes", ())


class Form(Protocol):
    """A kind of file, which is read as rows and written again with their outcomes."""

    name: str  # of the input
    count: int | None
    kind: str  # of the output: "table", "json" or "text"

    @property
    def has_photographs(self) -> bool:
        """Whether any column or key names them, as far as it has been read."""

    def rows(self) -> Iterator[Row]: ...

    def source(self, fields: Fields) -> list[str]:
        """What a row asks for, in the user's words. A row of the output gives the same."""

    def opening(self, is_file: bool) -> str: ...

    def written(self, row: Row, outcome: Outcome) -> str: ...


def kept_names(names: Iterable[str], added: Iterable[str] = ADDED) -> list[str]:
    """A user's own column ``translation`` lives on as ``old_translation``."""
    kept, added = list(names), list(added)
    for at, name in enumerate(kept):
        if name in added:
            while name in kept:
                name = f"old_{name}"
            kept[at] = name
    return kept
