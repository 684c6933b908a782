"""Writes a row as JSON, with the user's own values spelled as they came."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fairseq_mmt.translator.batches.rows import Outcome, Row, kept_names

_SOURCE_DETAILS = ("size", "words", "regions")
_BEFORE_KEY = re.compile(r'\s*[{,]\s*(?=")')
_DECODER = json.JSONDecoder()


def json_line(row: Row, outcome: Outcome, details: bool) -> str:
    """The row's own fields, and then the translation or, with ``details``, all about it."""
    added = {
        "translation": None if outcome.error else outcome.text,
        "error": outcome.error,
        "notes": outcome.notes,
    }
    if details:
        added |= outcome.details
    # These describe the source again. Where the row has said the same, once is enough.
    for key in added.keys() & row.fields.keys():
        is_same = key in _SOURCE_DETAILS and json.loads(_json(added[key])) == row.fields[key]
        if key == "image" or is_same:
            del added[key]
    own = [*_members(row.json_text)] or [(key, _json(each)) for key, each in row.fields.items()]
    names = kept_names((name for name, _ in own), added)
    members = [(name, value) for name, (_, value) in zip(names, own, strict=True)]
    members += [(name, _json(value)) for name, value in added.items()]
    line = ", ".join(f"{_json(name)}: {value}" for name, value in members)
    # Half a surrogate pair has no UTF-8, and goes out as an escape.
    return "{" + line.encode(errors="backslashreplace").decode() + "}\n"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _members(text: str) -> Iterator[tuple[str, str]]:
    """The keys of a valid object, each with its value's own text. As a float, 1e400 is lost."""
    end = 0
    while before := _BEFORE_KEY.match(text, end):
        key, end = _DECODER.raw_decode(text, before.end())
        start = text.index(":", end) + 1
        while text[start].isspace():
            start += 1
        _, end = _DECODER.raw_decode(text, start)
        yield key, text[start:end]
