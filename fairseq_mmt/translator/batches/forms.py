"""Tells which form a file or the standard input has."""

import codecs
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import (
    decode,
    open_bytes,
    read_text,
    split_lines,
    without_trailing_blanks,
)
from fairseq_mmt.translator.batches.lines import LineForm, is_json
from fairseq_mmt.translator.batches.rows import Columns, Form
from fairseq_mmt.translator.batches.tables import TableForm, opens_a_table

STANDARD_INPUT = "the input"
_TABLES, _JSON_LINES = (".csv", ".tsv", ".tab"), (".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def read_form(path: Path | None, columns: Columns, json_as_text: bool) -> Form:
    """By the file's name, or else by its first line. ``json_as_text`` writes only translations."""
    if path is None:
        return _standard_input(columns, json_as_text)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _WORKBOOKS:
        raise InputError(f"{path} is a workbook. Save its sheet as CSV in UTF-8.")
    text = read_text(path, composed=False)  # the other columns go back out as they came
    lines = without_trailing_blanks(split_lines(text))
    first = next((line for line in lines if line.strip()), "")
    if suffix in _TABLES or (first and _is_table(first, columns, path)):
        with open_bytes(path) as stream:
            return TableForm(text, str(path), columns, stream.read(3) == codecs.BOM_UTF8)
    as_json = suffix in _JSON_LINES or (bool(first) and is_json(first))
    return LineForm(lines, len(lines), columns, as_json and not json_as_text)


def _standard_input(columns: Columns, json_as_text: bool) -> Form:
    """Lines are translated as they come. A table is read whole."""
    opening = [sys.stdin.buffer.readline()]
    while opening[-1].isspace():
        opening.append(sys.stdin.buffer.readline())
    first = "".join(split_lines(decode(opening[-1], STANDARD_INPUT))[:1])
    if first.strip() and _is_table(first, columns, STANDARD_INPUT):
        content = b"".join([*opening, sys.stdin.buffer.read()])
        has_mark = content.startswith(codecs.BOM_UTF8)
        return TableForm(
            decode(content, STANDARD_INPUT, composed=False), STANDARD_INPUT, columns, has_mark
        )

    def lines() -> Iterator[str]:
        for line in chain(opening, sys.stdin.buffer):
            # What is not UTF-8 becomes its own row's error.
            yield from split_lines(line.decode("utf-8-sig", "surrogateescape"))

    return LineForm(lines(), None, columns, bool(first) and is_json(first) and not json_as_text)


def _is_table(first: str, columns: Columns, name: object) -> bool:
    if first.strip() in ("[", "{") or first.lstrip().startswith("[{"):
        raise InputError(f"{name}, line 1: this is one JSON document. Write one object a line.")
    if is_json(first):
        return False
    return bool(columns.text or columns.image) or opens_a_table(first, columns)
