"""Items of the choice score: a sentence, its picture, and patterns for the right and wrong word."""

import json
from collections.abc import Iterable
from pathlib import Path

import regex
from pydantic import JsonValue, field_validator

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import parse_json, read_lines
from fairseq_mmt.common.records import Record
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.sentence_json import parse_sentence

MAX_PATTERN_CHARACTERS = 5000
# The engine unrolls a counted repeat, so "(a{999}){999}" would fill the memory.
_LARGE_COUNT = regex.compile(r"\{[0-9,]*[0-9]{2}[0-9,]*\}|(\{[0-9,]+\}.*?){5}", regex.DOTALL)


class ChoiceItem(Record):
    split: str = "test"
    image: str
    sentence: str
    word: str
    answer: str
    right: str
    wrong: str
    # As in a corpus's ``P.jsonl``, for the words that whitespace sets apart.
    size: JsonValue = None
    regions: JsonValue = None

    def linked(self) -> Sentence:
        record = self.model_dump(include={"image", "size", "regions"})
        return parse_sentence(record, self.sentence.split())

    @field_validator("image", "sentence", "word", "answer", "right", "wrong")
    @classmethod
    def _is_one_line(cls, text: str) -> str:
        if len(text.strip().splitlines()) != 1:
            raise ValueError("must be one line of text, and not empty.")
        return text.strip()

    @field_validator("split")
    @classmethod
    def _is_name(cls, split: str) -> str:
        if not regex.fullmatch(r"[\w-]+", split := split.strip(), regex.ASCII):
            raise ValueError('must be a name like "test".')
        return split

    @field_validator("right", "wrong")
    @classmethod
    def _is_pattern(cls, pattern: str) -> str:
        if len(pattern) > MAX_PATTERN_CHARACTERS or _LARGE_COUNT.search(pattern):
            raise ValueError(
                f"is too large. A pattern has at most {MAX_PATTERN_CHARACTERS:,} characters, and "
                "four counted repeats of up to {9}."
            )
        try:
            regex.compile(pattern)
        except (regex.error, RecursionError) as error:
            raise ValueError(f"is no regular expression ({error}). Correct it.") from None
        return pattern


def read_items(path: Path) -> list[ChoiceItem]:
    items = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        record = parse_json(line, place := f"{path}, line {number}")
        try:
            items.append(ChoiceItem.checked(record, "the item"))
            items[-1].linked()
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not items:
        raise InputError(f"{path} is empty. It needs one item a line.")
    return items


def item_lines(items: Iterable[ChoiceItem]) -> list[str]:
    return [json.dumps(item.model_dump(exclude_none=True), ensure_ascii=False) for item in items]
