"""Reads a job's output again, and remembers enough of it to tell later what the user changed."""

import hashlib
import json
from typing import NamedTuple
from unicodedata import normalize

from fairseq_mmt.sources.captions.columns import as_text
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import split_lines
from fairseq_mmt.support.records import StoredRecord
from fairseq_mmt.translator.batches.lines import json_object
from fairseq_mmt.translator.batches.rows import Fields
from fairseq_mmt.translator.batches.tables import table_fields


class WrittenRow(NamedTuple):
    """Hashes only, so that the record gives none of the text away."""

    source: str  # of what the row asked for
    translation: str  # empty for a correction, which stays the user's for good
    rest: str  # of its other fields
    remarks: str  # of its error and notes


class Written(StoredRecord):
    VERSION = 1
    FIX = "Delete it."

    language: str
    kind: str
    content: str  # the hash of the whole output
    rows: list[tuple[str, str, str, str]]


def output_rows(text: str, kind: str) -> list[Fields]:
    if kind == "table":
        return table_fields(text)
    if kind == "text":
        return [{"translation": line} for line in split_lines(text)]
    rows = []
    for number, line in enumerate(split_lines(text), 1):
        try:
            rows += [json_object(line)] if line.strip() else []
        except InputError:
            raise InputError(f"line {number} is no JSON object") from None
    return rows


def translation_of(fields: Fields) -> str:
    return as_text(fields.get("translation"))


def rest_of(fields: Fields, without: tuple[str, ...] = ("translation", "error", "notes")) -> str:
    kept = ((key, as_text(value)) for key, value in sorted(fields.items()) if key not in without)
    return short_hash(*(part for pair in kept if pair[1] for part in pair))


def remarks_of(fields: Fields) -> str:
    return short_hash(*(as_text(fields[key]) for key in ("error", "notes") if fields.get(key)))


def short_hash(*texts: str) -> str:
    """Blind to line ends and to the form of accents, which change when a file is saved again."""
    plain = [normalize("NFC", text).replace("\r\n", "\n") for text in texts]
    return hashlib.sha256(json.dumps(plain).encode()).hexdigest()[:12]
