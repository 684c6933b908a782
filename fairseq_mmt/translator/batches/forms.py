"""Tells which form a file or the standard input has."""

import codecs
import sys
from itertools import chain
from pathlib import Path

from fairseq_mmt.sources.captions.columns import Columns
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import (
    decode,
    read_bytes,
    read_whole,
    split_lines,
    without_trailing_blanks,
)
from fairseq_mmt.translator.batches.lines import LineForm, is_json
from fairseq_mmt.translator.batches.rows import Form
from fairseq_mmt.translator.batches.standard_input import STANDARD_INPUT, input_lines
from fairseq_mmt.translator.batches.tables import TableForm, opens_a_table

_TABLES, _JSON_LINES = (".csv", ".tsv", ".tab"), (".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def open_form(path: Path | None, columns: Columns, whole: bool = False) -> Form:
    """By the file's name, or else by its first line.

    Lines of the standard input are handed on as they come, unless it is wanted ``whole``.
    """
    if path is None:
        return _standard_input(columns, whole)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _WORKBOOKS:
        raise InputError(f"{path} is a workbook. Save its sheet as CSV in UTF-8.")
    content = read_bytes(path)
    text = decode(content, path, composed=False)  # the other columns go back out as they came
    lines = without_trailing_blanks(split_lines(text))
    first = next((line for line in lines if line.strip()), "")
    if suffix in _TABLES or (first and _is_table(first, columns, path)):
        return TableForm(text, str(path), columns, content.startswith(codecs.BOM_UTF8))
    as_json = suffix in _JSON_LINES or (bool(first) and is_json(first))
    return LineForm(lines, str(path), columns, as_json)


def _standard_input(columns: Columns, whole: bool) -> Form:
    coming, opening = input_lines(), [b""]
    for line in coming:
        opening.append(line)
        if not line.isspace():
            break
    first = "".join(split_lines(decode(opening[-1], STANDARD_INPUT))[:1])
    is_table = bool(first.strip()) and _is_table(first, columns, STANDARD_INPUT)
    as_json = bool(first.strip()) and is_json(first)
    if not is_table and not whole:
        lines = (line for each in chain(opening, coming) for line in _lines(each))
        return LineForm(lines, STANDARD_INPUT, columns, as_json)
    content = b"".join([*opening, read_whole(sys.stdin.buffer, STANDARD_INPUT)])
    if not is_table:
        return LineForm(without_trailing_blanks(_lines(content)), STANDARD_INPUT, columns, as_json)
    text = decode(content, STANDARD_INPUT, composed=False)
    return TableForm(text, STANDARD_INPUT, columns, content.startswith(codecs.BOM_UTF8))


def _lines(content: bytes) -> list[str]:
    """What is not UTF-8 becomes its own row's error."""
    return split_lines(content.decode("utf-8-sig", "surrogateescape"))


def _is_table(first: str, columns: Columns, name: object) -> bool:
    if first.strip() in ("[", "{") or first.lstrip().startswith("[{"):
        raise InputError(f"{name}, line 1: this is one JSON document. Write one object a line.")
    if is_json(first):
        return False
    return bool(columns.text or columns.by_flag()) or opens_a_table(first, columns)
