"""Captions in JSON Lines, or in plain text with one a line."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from fairseq_mmt.sources.captions.columns import Columns, PictureSearch, as_text, key_of, value_of
from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.support.files import parse_json
from fairseq_mmt.translator.batches.json_rows import json_line
from fairseq_mmt.translator.batches.rows import Fields, Outcome, Row
from fairseq_mmt.translator.requests import Request

_EMPTY = "the sentence is empty. Give some words, or remove the line."


def is_json(line: str) -> bool:
    return "".join(line[:100].split()).startswith(('{"', "{'", "{}", "[{")) or line.strip() in "[{"


def json_object(line: str) -> Fields:
    try:
        record = parse_json(line, "")
    except InputError as error:
        raise InputError(str(error).removeprefix(": ")) from None
    if not isinstance(record, dict):
        raise InputError("this is no JSON object. Write one object a line.")
    return record


class LineForm:
    """In plain text a line may be a JSON object too, which gives it a photograph."""

    def __init__(
        self, lines: Iterable[str], name: str, columns: Columns, is_json_lines: bool
    ) -> None:
        self._lines, self.name, self._columns = lines, name, columns
        self.kind = "json" if is_json_lines else "text"
        self.count = len(lines) if isinstance(lines, Sequence) else None
        self.has_photographs = False
        self._search = PictureSearch(columns, name)
        self._unseen = columns.by_flag()
        if self.count:
            for line in filter(is_json, lines):
                with suppress(InputError):
                    self._look_at(json_object(line))
            for message in self._missing_keys():
                raise InputError(message)

    def _look_at(self, record: Fields) -> None:
        self._unseen = {f: key for f, key in self._unseen.items() if key_of(record, key) is None}
        if not self._columns.image and not value_of(record, "image"):
            self._search.look_at(record)
        self.has_photographs |= bool(self._search.found or value_of(record, self._image_key))

    def _missing_keys(self) -> Iterator[str]:
        for flag, key in self._unseen.items():
            yield f'no line of {self.name} has the key "{key}". Check {flag}.'

    @property
    def _image_key(self) -> str:
        return self._columns.image or "image"

    def rows(self) -> Iterator[Row]:
        written = 0
        for number, line in enumerate(self._lines, 1):
            if not line.strip():
                continue  # until a later line shows that it is not one of the file's last
            for blank in range(written + 1, number):
                yield Row(blank, {}, error=_EMPTY)
            written = number
            yield self._row(number, line.strip())
        for message in self._missing_keys() if written else ():
            warn(message)

    def _row(self, number: int, line: str) -> Row:
        if self.kind == "text" and not is_json(line):
            return Row(number, {"sentence": line}, Request(line))
        row = Row(number, {"line": line})
        try:
            row = Row(number, json_object(line), json_text=line)
            if self.count is None:
                self._look_at(row.fields)
            self._search.tell()
            return row._replace(request=self._request(row.fields))
        except InputError as error:
            return row._replace(error=str(error))

    def _sentence(self, record: Fields) -> object:
        sentence = value_of(record, self._columns.text or "sentence")
        if sentence is None and not self._columns.text:
            sentence, words = value_of(record, "text"), record.get("words")
            if sentence is None and isinstance(words, list):
                sentence = " ".join(words) if all(isinstance(w, str) for w in words) else None
        return sentence

    def _request(self, record: Fields) -> Request:
        text_key, image_key = self._columns.text or "sentence", self._image_key
        if not value_of(record, image_key):
            image_key = self._search.only(key for key in record if record[key]) or image_key
        sentence, image = self._sentence(record), value_of(record, image_key)
        if not isinstance(sentence, str) or not isinstance(image, str | None):
            raise InputError(
                f'each line must be like {{"{text_key}": "a hat", "{image_key}": "1.jpg"}}. '
                "--text-column and --image-column name other keys."
            )
        for key, usual in (("images", "image"), ("region", "regions"), ("sizes", "size")):
            is_meant = _is_of_boxes(record, key) if key != "images" else not image
            if is_meant and value_of(record, key) and value_of(record, usual) is None:
                raise InputError(f'the key "{key}" must be spelled "{usual}".')
        regions = value_of(record, "regions")
        size = value_of(record, "size") if regions or _is_of_boxes(record, "size") else None
        path = self._columns.photograph(image or "")
        return Request(sentence, path, regions, size, **self._columns.wishes(record))

    def source(self, fields: Fields) -> list[str]:
        pictures = [value_of(fields, key) for key in (self._image_key, *self._search.found)]
        picture = next(filter(None, pictures), None)
        wishes = self._columns.wishes(fields).values()
        return [as_text(each).strip() for each in (self._sentence(fields), picture, *wishes)]

    def opening(self, is_file: bool) -> str:
        return ""

    def written(self, row: Row, outcome: Outcome) -> str:
        if self.kind == "json":
            return json_line(row, outcome, details=False)
        return (
            outcome.text if outcome.is_correction else " ".join(outcome.text.splitlines())
        ) + "\n"


def _is_of_boxes(record: Fields, key: str) -> bool:
    """Unlike a shop's ``"size": "XL"`` or ``"region": "EU"``."""
    value = value_of(record, key)
    if isinstance(value, list):
        return not any(isinstance(each, str) for each in value)
    return isinstance(value, dict) and "box" in value
