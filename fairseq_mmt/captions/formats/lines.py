"""Captions in JSON Lines, or in plain text with one a line."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.nested_edits import edited_entry, entry_changes
from fairseq_mmt.captions.formats.nesting import Nesting
from fairseq_mmt.captions.formats.records import (
    EMPTY,
    MAX_BLANK_LINES,
    CaptionFile,
    CaptionRecord,
    Change,
    Fields,
    TextWriter,
    one_line,
    too_many_blanks,
)
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.json_text import TOO_DEEP, check_depth, edited, json_text
from fairseq_mmt.common.user_files import text_file


def is_json(line: str) -> bool:
    return "".join(line[:100].split()).startswith(('{"', "{'", "{}", "[{")) or line.strip() in "[{"


def json_object(line: str) -> Fields:
    try:
        record = json.loads(line)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"this is not valid JSON ({getattr(error, 'msg', error)}).") from None
    if not isinstance(record, dict):
        raise InputError("this is no JSON object. Write one object a line.")
    check_depth(record, line)
    return record


class LineFile(CaptionFile, TextWriter):
    """A form with a record on each line."""

    blank_error: str | None = EMPTY  # for a blank line that is not at the end

    def __init__(self, lines: Iterable[str], name: str, columns: Columns | None = None) -> None:
        """With no ``columns``, nested JSON is not looked into."""
        self._lines, self.name, self._columns = lines, name, columns
        self.is_read_once = isinstance(lines, Iterator)

    def reopened(self, path: Path) -> CaptionFile:
        return type(self)(text_file(path), str(path), self._columns)

    def records(self) -> Iterator[CaptionRecord]:
        last = 0
        for number, line in enumerate(self._lines, 1):
            if not line.strip():
                if number - last > MAX_BLANK_LINES:
                    raise too_many_blanks(self.name, number)
                continue  # until a later line shows that it is not one of the file's last
            for blank in range(last + 1, number):
                yield CaptionRecord(blank, f"line {blank}", {}, self.blank_error)
            last = number
            yield self._read(CaptionRecord(number, f"line {number}", {}, text=line.strip()))

    @abstractmethod
    def _read(self, record: CaptionRecord) -> CaptionRecord:
        """Fills in the fields, from the text."""

    @abstractmethod
    def _line(self, change: Change) -> str: ...

    def texts(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        return (self._line(change) + "\n" for change in changes)


class JsonLines(LineFile):
    kind = "json"

    def records(self) -> Iterator[CaptionRecord]:
        nesting = self._columns and Nesting(self._columns, self.name)
        self.remarks = nesting.remarks if nesting else ()
        for record in super().records():
            yield from nesting.records(record) if nesting else [record]

    def texts(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        pending = iter(changes)
        while of_line := entry_changes(pending):
            record = of_line[0].record
            line = edited_entry(record.text, of_line) if record.holder else self._line(of_line[0])
            yield line + "\n"

    def _read(self, record: CaptionRecord) -> CaptionRecord:
        return _as_json(record)

    def _line(self, change: Change) -> str:
        return json_line(change) if change.added or change.replaced else change.record.text


class TextLines(LineFile):
    """One caption a line. A line may also be a JSON object, which can name a photograph."""

    kind, has_room = "text", False

    def _read(self, record: CaptionRecord) -> CaptionRecord:
        if is_json(record.text):
            return _as_json(record)
        return record._replace(fields={"sentence": record.text})

    def _line(self, change: Change) -> str:
        (translation,) = change.replaced.values()
        return one_line(translation)

    def reopened(self, path: Path) -> CaptionFile:
        return _Translations(text_file(path), str(path))


class _Translations(TextLines):
    blank_error = None

    def _read(self, record: CaptionRecord) -> CaptionRecord:
        return record._replace(fields={"sentence": record.text})


def _as_json(record: CaptionRecord) -> CaptionRecord:
    try:
        return record._replace(fields=json_object(record.text), is_json_line=True)
    except InputError as error:
        return record._replace(fields={"line": record.text}, error=str(error))


def json_line(change: Change) -> str:
    record = change.record
    text = record.text if record.is_json_line else json_text(record.fields)
    return edited(text, change.replaced, change.added)
