"""The hidden file beside a job's output: each row as it was written, and the corrections."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_mmt.captions.corrections.edits import Edit
from fairseq_mmt.captions.corrections.identity import Identity
from fairseq_mmt.common.records import StoredRecord
from fairseq_mmt.common.replacement import hidden_beside

UNKNOWN_TEXT = "\0"  # before the hash that version 1 had for a text, and alone for a correction


class WrittenRow(NamedTuple):
    identity: Identity  # of its row in the input
    rest: str  # a hash of its fields in the output, but for the added ones or the replaced one
    remarks: str  # a hash of its error and notes
    text: str  # its translation, as the output is read
    edit: Edit | None = None


class Written(StoredRecord):
    VERSION = 2
    FIX = "Delete it."

    language: str
    kind: str
    content: str  # the hash of the whole output
    surroundings: str = ""  # and of what is in none of its rows
    caption_keys: list[str] | None = None  # the columns that were translated, if that is known
    rows: list[WrittenRow] = []  # noqa: RUF012
    # Corrections whose rows have left the input, and may come back.
    set_aside: list[tuple[Identity, Edit]] = []  # noqa: RUF012

    @staticmethod
    def path_for(output: Path) -> Path:
        return hidden_beside(output, "written")

    @classmethod
    def upgraded(cls, stored: dict[str, Any]) -> object:
        """Reads version 1, which had only hashes. ``ReadBack`` takes the rest from the output."""
        rows = [
            WrittenRow(Identity(source), rest, remarks, UNKNOWN_TEXT + text_hash)
            for source, text_hash, rest, remarks in stored["rows"]
        ]
        return {**stored, "rows": rows}

    def write_with(self, rows: Iterable[WrittenRow], path: Path) -> None:
        """Writes this record with ``rows``, one at a time, as there may be millions."""
        head = self.model_dump(exclude={"rows"}, exclude_defaults=True)
        head["format_version"] = self.VERSION
        with path.open("w") as stream:
            stream.write(json.dumps(head).removesuffix("}") + ', "rows": [')
            for at, (*parts, edit) in enumerate(rows):
                stored_edit = edit and edit.model_dump(exclude_defaults=True)
                stream.write(f"{',' * bool(at)}\n{json.dumps([*parts, stored_edit])}")
            stream.write("]}\n")
