"""Reads judgements that were collected elsewhere from CSV, and writes ours as CSV."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError, first_few, warn
from fairseq_mmt.common.files import fingerprint, read_text, write_text
from fairseq_mmt.common.spreadsheets import find_delimiter, records, table_lines
from fairseq_mmt.research.studies.answers import Answers, Row, on_scale

_COLUMNS = {
    "rating": ("participant", "item", "type", "length", "rating"),
    "direct": ("participant", "item", "system", "score"),
    "pairwise": ("participant", "item", "system", "winner"),
}
_SYNONYMS = {"rater": "participant", "worker": "participant"}
_CHOICES = {
    "type": ("description", "translation", "control"),
    "winner": ("system", "baseline", "tie"),
}
# A spreadsheet runs such a cell as a formula, unless an apostrophe stands before it.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(
            f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row.values()
        )
    write_text(path, "\ufeff" + stream.getvalue())  # the mark makes Excel read UTF-8


def read_csv(paths: Sequence[Path]) -> Answers:
    """The columns say which kind of study it is. The same table given twice counts once."""
    tables = {fingerprint(table): table for table in map(_read_table, paths)}.values()
    kinds = {kind for kind, _ in tables}
    if len(kinds) > 1:
        raise InputError(
            f"the files are of different studies: {', '.join(sorted(kinds))}. Analyse each alone."
        )
    rows = [row for _, table_rows in tables for row in table_rows]
    for column in rows[0].keys() & {"participant", "item", "system"}:
        _spell_alike(rows, column)
    return Answers(kinds.pop(), rows)


def _folded(name: str) -> str:
    """A name for comparing. A spreadsheet may write 12 as 12.0, or with full-width digits."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", plain)


def _spell_alike(rows: Sequence[Row], column: str) -> None:
    """Names that differ only in letter case or spacing are one, spelled as it first was."""
    first: dict[str, str] = {}
    merged = {}
    for row in rows:
        usual = first.setdefault(_folded(row[column]), row[column])
        if usual != row[column]:
            merged[row[column]], row[column] = f"{row[column]} as {usual}", usual
    if merged:
        warn(f'in "{column}", some names are read as one: {first_few(list(merged.values()))}')


def _read_table(path: Path) -> tuple[str, list[Row]]:
    lines = table_lines(read_text(path))
    parsed = records(lines, find_delimiter(lines, bool) or ",")
    filled = [record for record in parsed if "".join(record.cells).strip()]
    for record in filled:
        if record.has_broken_quotes:
            raise InputError(f"{path}, line {record.line}: check its quotation marks.")
    if len(filled) < 2:
        raise InputError(f"{path} holds no ratings. It needs a line of column names, and rows.")
    titles = (cell.strip().lower() for cell in filled[0].cells)
    header = [_SYNONYMS.get(title, title) for title in titles]
    known = {*header, "length"} if "sentence" in header else set(header)
    kind = next((kind for kind, names in _COLUMNS.items() if known >= set(names)), None)
    if kind is None or any(header.count(name) > 1 for name in _COLUMNS[kind]):
        choices = "; or ".join(", ".join(names) for names in _COLUMNS.values())
        raise InputError(
            f"{path}, line {filled[0].line}: the columns must be, once each, {choices}."
        )
    rows = []
    for number, cells, *_ in filled[1:]:
        place = f"{path}, line {number}"
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{place}: there are more cells than columns. Quote text that holds the separator."
            )
        texts = dict(zip(header, map(_unescaped, cells), strict=False))
        is_control = texts.get("type", "").lower() == "control"
        if not texts.get("length") and (texts.get("sentence") or is_control):
            texts["length"] = str(len(texts.get("sentence", "").split()))
        rows.append({c: _cell(c, texts.get(c, ""), kind, place) for c in _COLUMNS[kind]})
    return kind, rows


def _unescaped(cell: str) -> str:
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell).strip()


def _cell(name: str, text: str, kind: str, place: str) -> str | float:
    if not text:
        raise InputError(f'{place}: "{name}" is empty. Fill it in, or remove the line.')
    if name in _CHOICES:
        if text.lower() not in _CHOICES[name]:
            raise InputError(
                f'{place}: "{name}" must be one of {", ".join(_CHOICES[name])}, but is {text[:20]}.'
            )
        return text.lower()
    if name not in ("length", "rating", "score"):
        return text
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= abs(number) < 10**6 or (name == "length" and number < 0):
        raise InputError(f'{place}: "{name}" must be a number, but is {text[:20]}.')
    if name == "length":
        return number
    return on_scale(int(number) if number.is_integer() else number, kind, place)
