"""Joins raters' answer files with the key, into one row for each judgement."""

import math
from collections.abc import Iterator, Sequence
from json import JSONDecodeError
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, JsonValue

from fairseq_mmt.common.errors import InputError, first_few, warn
from fairseq_mmt.common.records import StoredRecord
from fairseq_mmt.research.studies.answer_files import answer_files
from fairseq_mmt.research.studies.forms import KEY, STUDY_VERSION
from fairseq_mmt.research.studies.kinds import CATEGORIES, SCALES
from fairseq_mmt.research.studies.written import looks_broken_off, plain

Row = dict[str, Any]  # a judgement, by column. The columns depend on the kind of study


class Answers(NamedTuple):
    kind: str
    rows: list[Row]
    lang: str = ""
    original_lines: int = 0
    # Known only of a study with a key: who was given a form, and who answered only part of it.
    invited: Sequence[str] = ()
    unfinished: Sequence[str] = ()

    def turnout(self) -> tuple[dict[str, int | list[str]], str]:
        """Who answered, as values for JSON and in words."""
        answered = {row["participant"] for row in self.rows}
        missing = [rater for rater in self.invited if rater not in answered]
        of_all = f" of {len(self.invited):,}" if self.invited else ""
        noun = "rater" if len(self.invited or answered) == 1 else "raters"
        summary = f"{len(answered):,}{of_all} {noun} answered."
        for title, raters in (("Only in part", self.unfinished), ("Not at all", missing)):
            summary += f" {title}: {first_few(raters, 10)}." if raters else ""
        return {
            "raters_answered": len(answered),
            "raters_unfinished": list(self.unfinished),
            "raters_missing": missing,
        }, summary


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
    """Reads each rater's latest answers from ``paths``, which are files or folders of them."""
    key_path = study / KEY if study.is_dir() else study
    key = _Key.read(key_path)
    latest: dict[str, tuple[_Saved, Path]] = {}
    for path in answer_files(paths, key_path):
        saved = _read_saved(path)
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
    unfinished = [
        rater
        for rater, (saved, _) in sorted(latest.items())
        if 0 < len(saved.answers) < len(key.raters[rater])
    ]
    return Answers(key.kind, rows, key.lang, key.original_lines, list(key.raters), unfinished)


def _read_saved(path: Path) -> _Saved:
    try:
        return _Saved.read(path)
    except InputError as error:
        if not isinstance(error.__context__, JSONDecodeError):
            raise
        raise InputError(
            f"{error} It may be cut short. Ask its rater to save it again, or leave it out."
        ) from None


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
        head = {"participant": saved.rater, "item": str(number + 1), "line": item["line"]}
        for judgement in _judgements(key.kind, item, answer, swapped, f"{path}, answer {task}"):
            yield head | judgement


def on_scale(value: object, kind: str, place: str) -> float:
    """Returns a rating or a score, or refuses one that the study's scale does not have."""
    low, high = SCALES[kind]
    number = value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    if not low <= number <= high or (kind == "rating" and number % 1):
        raise InputError(
            f"{place}: {str(value)[:20]} is off the scale, which goes from {low} to {high}."
        )
    return int(number) if kind == "rating" else number


def _judgements(kind: str, item: Row, answer: Row, swapped: bool, place: str) -> list[Row]:
    if kind == "rating":
        rating = on_scale(answer.get("rating"), kind, place)
        described = {"type": item.get("type", "control"), "length": len(item["text"].split())}
        return [described | {"sentence": item["text"], "rating": rating}]
    if kind == "direct":
        score = on_scale(answer.get("score"), kind, place)
        return [
            {"system": name, "sentence": item["text"], "score": score} for name in item["systems"]
        ]
    if kind == "pairwise" and (choice := answer.get("choice")) in ("first", "second", "tie"):
        winner = "system" if (choice == "first") != swapped else "baseline"
        return [{"system": item["system"], "winner": "tie" if choice == "tie" else winner}]
    if isinstance(answer.get("text"), str) and isinstance(answer.get("whole"), bool | None):
        written = {"source": item["source"], "text": plain(answer["text"])}
        ticked = answer.get("categories", "")
        is_known = isinstance(ticked, list) and all(name in [*CATEGORIES] for name in ticked)
        if kind == "post-editing" and is_known:
            written |= {"original": plain(item["text"]), "categories": " ".join(ticked)}
            return [_with_fragment_marked(kind, written, answer.get("whole"))]
        if kind == "translation" and isinstance(answer.get("needed"), bool | None):
            written["needed"] = answer.get("needed")
            return [_with_fragment_marked(kind, written, answer.get("whole"))]
    raise InputError(f"{place}: this is no answer that the form gives. Ask for the file again.")


def is_finished(row: Row) -> bool:
    """Whether a text has its reason, or its Yes or No. A form may be saved before that."""
    if "original" in row:
        return bool(row["categories"]) or row["text"] == row["original"]
    return row["needed"] is not None


def _with_fragment_marked(kind: str, row: Row, is_whole: bool | None) -> Row:
    """Adds ``fragment``. ``is_whole`` is the rater's tick for a short text, if the form asked."""
    if is_whole is None:
        model = row.get("original") or row["source"]
        is_whole = not looks_broken_off(kind, row["text"], model, is_finished(row))
    return {**row, "fragment": not is_whole}
