"""Captions in JSON Lines, or in plain text with one a line."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import parse_json
from fairseq_mmt.translator.batches.rows import Columns, Outcome, Row, json_line, same_name
from fairseq_mmt.translator.requests import Request

_EMPTY = "the sentence is empty. Give some words, or remove the line."


def is_json(line: str) -> bool:
    return "".join(line[:100].split()).startswith(('{"', "{'", "{}", "[{")) or line.strip() in "[{"


@dataclass(frozen=True)
class LineForm:
    """In plain text a line may be a JSON object too, which gives it a photograph."""

    lines: Iterable[str]
    count: int | None
    columns: Columns
    is_json_lines: bool

    def rows(self) -> Iterator[Row]:
        written = 0
        for number, line in enumerate(self.lines, 1):
            if not line.strip():
                continue  # until a later line shows that it is not one of the file's last
            for blank in range(written + 1, number):
                yield Row(blank, {}, error=_EMPTY)
            written = number
            yield self._row(number, line.strip())

    def _row(self, number: int, line: str) -> Row:
        if not self.is_json_lines and not is_json(line):
            return Row(number, {"sentence": line}, Request(line))
        fields: Mapping[str, Any] = {"line": line}
        try:
            record = parse_json(line, f"line {number}")
            if not isinstance(record, dict):
                raise InputError("this is no JSON object. Write one object a line.")
            fields = record
            return Row(number, fields, self._request(record))
        except InputError as error:
            return Row(number, fields, error=str(error).removeprefix(f"line {number}: "))

    def _request(self, record: Mapping[str, Any]) -> Request:
        text_key, image_key = self.columns.text or "sentence", self.columns.image or "image"
        sentence, image = _value(record, text_key), _value(record, image_key)
        if sentence is None and not self.columns.text:
            sentence, words = _value(record, "text"), record.get("words")
            if sentence is None and isinstance(words, list):
                sentence = " ".join(words) if all(isinstance(w, str) for w in words) else None
        if not isinstance(sentence, str) or not isinstance(image, str | None):
            raise InputError(
                f'each line must be like {{"{text_key}": "a hat", "{image_key}": "1.jpg"}}. '
                "--text-column and --image-column name other keys."
            )
        for key in ("images", "region", "sizes"):
            if key != image_key and _value(record, key) is not None:
                usual = key + "s" if key == "region" else key[:-1]
                if _value(record, usual) is None:
                    raise InputError(f'the key "{key}" must be spelled "{usual}".')
        path = self.columns.photograph(image or "")
        return Request(sentence, path, _value(record, "regions"), _value(record, "size"))

    def opening(self) -> str:
        return ""

    def written(self, row: Row, outcome: Outcome) -> str:
        if self.is_json_lines:
            return json_line(row, outcome, details=False)
        return " ".join(outcome.text.splitlines()) + "\n"


def _value(record: Mapping[str, Any], key: str) -> Any:
    return record.get(key, next((v for k, v in record.items() if same_name(k, key)), None))
