"""Joins raters' answer files with the key, into one row for each judgement."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, JsonValue

from fairseq_mmt.studies.forms import KEY, STUDY_VERSION
from fairseq_mmt.studies.kinds import CATEGORIES, SCALES
from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.support.records import StoredRecord

Row = dict[str, Any]
# As in form.js. A no-break space is a character that the writer chose.
_BREAKING_SPACE = re.compile(r"[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")


class Answers(NamedTuple):
    kind: str
    rows: list[Row]
    lang: str = ""
    original_lines: int = 0


class _Key(StoredRecord):
    VERSION = STUDY_VERSION
    FIX = "Give the study's folder, or its key.json, first."

    study: str
    kind: str
    lang: str
    original_lines: int
    items: list[Row]
    raters: dict[str, list[tuple[int, bool]]]  # each task's item, and whether its sides are swapped


class _Saved(StoredRecord):
    VERSION = STUDY_VERSION
    FIX = "Give only files of answers that a form saved."

    study: str
    rater: str
    revision: int
    filling: JsonValue = Field(None, alias="copy")
    answers: dict[str, JsonValue]


def read_answers(study: Path, paths: Sequence[Path]) -> Answers:
    """``paths`` are files, or folders of them."""
    key_path = study / KEY if study.is_dir() else study
    key = _Key.read(key_path)
    files = [
        file
        for path in paths
        for file in (sorted(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path])
        if file.resolve() != key_path.resolve()
    ]
    latest: dict[str, tuple[_Saved, Path]] = {}
    for path in files:
        saved = _Saved.read(path)
        if saved.study != key.study or saved.rater not in key.raters:
            raise InputError(
                f"{path} holds answers from another study than {study}. Leave it out, or name "
                "the folder that its form came from."
            )
        former, former_path = latest.setdefault(saved.rater, (saved, path))
        if former.filling != saved.filling:
            raise InputError(
                f"{former_path} and {path} are two separate fillings of the form {saved.rater}. "
                "Each form is for one person: leave one of them out."
            )
        if saved.revision > former.revision:
            latest[saved.rater] = saved, path
    rows = [row for rater in sorted(latest) for row in _rows(key, *latest[rater])]
    if not rows:
        raise InputError("there is no answer to analyse. Give the files that the raters saved.")
    return Answers(key.kind, rows, key.lang, key.original_lines)


def _rows(key: _Key, saved: _Saved, path: Path) -> Iterator[Row]:
    tasks = {str(number): task for number, task in enumerate(key.raters[saved.rater])}
    if len(saved.answers) < len(tasks):
        warn(
            f"{path} answers {len(saved.answers):,} of {len(tasks):,} items, "
            "and counts as far as it goes"
        )
    for task, answer in saved.answers.items():
        if task not in tasks or not isinstance(answer, dict):
            raise InputError(
                f'{path}: "{task[:20]}" is no answer to this form. Ask for the file again.'
            )
        number, swapped = tasks[task]
        item = key.items[number]
        for own in _judgements(key.kind, item, answer, swapped, f"{path}, answer {task}"):
            yield {
                "participant": saved.rater,
                "item": str(number + 1),
                "line": item["line"],
                **own,
            }


def _plain(text: str) -> str:
    return _BREAKING_SPACE.sub(" ", unicodedata.normalize("NFC", text)).strip()


def on_scale(value: Any, kind: str, place: str) -> float:
    low, high = SCALES[kind]
    is_number = type(value) in (int, float) and low <= value <= high
    if not is_number or (kind == "rating" and value != int(value)):
        raise InputError(
            f"{place}: {str(value)[:20]} is off the scale, which goes from {low} to {high}."
        )
    return int(value) if kind == "rating" else value


def _judgements(kind: str, item: Row, answer: Row, swapped: bool, place: str) -> list[Row]:
    if kind == "rating":
        rating = on_scale(answer.get("rating"), kind, place)
        length = len(item["text"].split())
        return [
            {
                "type": item.get("type", "control"),
                "length": length,
                "sentence": item["text"],
                "rating": rating,
            }
        ]
    if kind == "direct":
        score = on_scale(answer.get("score"), kind, place)
        return [
            {"system": name, "sentence": item["text"], "score": score} for name in item["systems"]
        ]
    if kind == "pairwise" and (choice := answer.get("choice")) in ("first", "second", "tie"):
        winner = "system" if (choice == "first") != swapped else "baseline"
        return [{"system": item["system"], "winner": "tie" if choice == "tie" else winner}]
    if isinstance(answer.get("text"), str):
        written = {"source": item["source"], "text": _plain(answer["text"])}
        ticked = answer.get("categories")
        if (
            kind == "post-editing"
            and isinstance(ticked, list)
            and all(c in [*CATEGORIES] for c in ticked)
        ):
            return [{**written, "original": _plain(item["text"]), "categories": " ".join(ticked)}]
        if kind == "translation" and isinstance(answer.get("needed"), bool | None):
            return [{**written, "needed": answer.get("needed")}]
    raise InputError(f"{place}: this is no answer that the form gives. Ask for the file again.")
