"""Joins raters' answer files with the key, into one row for each judgement."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_mmt.studies.forms import KEY, STUDY_VERSION
from fairseq_mmt.studies.kinds import CATEGORIES, SCALES
from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.support.files import parse_json, read_text
from fairseq_mmt.support.versions import check_version

Row = dict[str, Any]


class Answers(NamedTuple):
    kind: str
    rows: list[Row]
    lang: str = ""
    original_lines: int = 0


def _read_versioned(path: Path, required: dict[str, type]) -> dict[str, Any]:
    record = parse_json(read_text(path), path)
    if not isinstance(record, dict) or not all(
        isinstance(record.get(k), t) for k, t in required.items()
    ):
        if isinstance(record, dict) and "format_version" in record:
            check_version(record["format_version"], STUDY_VERSION, path)
        what = "the key of a study" if "kind" in required else "a file of answers that a form saved"
        raise InputError(f"{path} is not {what}.")
    check_version(record.get("format_version"), STUDY_VERSION, path)
    return record


def read_answers(study: Path, paths: Sequence[Path]) -> Answers:
    """``paths`` are files, or folders of them."""
    key_path = study / KEY if study.is_dir() else study
    key = _read_versioned(key_path, {"study": str, "kind": str, "items": list, "raters": dict})
    files = [
        file
        for path in paths
        for file in (sorted(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path])
        if file.resolve() != key_path.resolve()
    ]
    latest: dict[str, tuple[dict[str, Any], Path]] = {}
    for path in files:
        saved = _read_versioned(
            path, {"study": str, "rater": str, "revision": int, "answers": dict}
        )
        if saved["study"] != key["study"] or saved["rater"] not in key["raters"]:
            raise InputError(
                f"{path} holds answers from another study than {study}. Leave it out, or name "
                "the folder that its form came from."
            )
        former, former_path = latest.setdefault(saved["rater"], (saved, path))
        if former.get("copy") != saved.get("copy"):
            raise InputError(
                f"{former_path} and {path} are two separate fillings of the form {saved['rater']}. "
                "Each form is for one person: leave one of them out."
            )
        if saved["revision"] > former["revision"]:
            latest[saved["rater"]] = saved, path
    rows = [row for rater in sorted(latest) for row in _rows(key, *latest[rater])]
    if not rows:
        raise InputError("there is no answer to analyse. Give the files that the raters saved.")
    return Answers(key["kind"], rows, key["lang"], key["original_lines"])


def _rows(key: dict[str, Any], saved: dict[str, Any], path: Path) -> Iterator[Row]:
    tasks = {str(number): task for number, task in enumerate(key["raters"][saved["rater"]])}
    if len(saved["answers"]) < len(tasks):
        warn(
            f"{path} answers {len(saved['answers']):,} of {len(tasks):,} items, "
            "and counts as far as it goes"
        )
    for task, answer in saved["answers"].items():
        if task not in tasks or not isinstance(answer, dict):
            raise InputError(
                f'{path}: "{task[:20]}" is no answer to this form. Ask for the file again.'
            )
        number, swapped = tasks[task]
        item = key["items"][number]
        for own in _judgements(key["kind"], item, answer, swapped, f"{path}, answer {task}"):
            yield {
                "participant": saved["rater"],
                "item": str(number + 1),
                "line": item["line"],
                **own,
            }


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
        written = {"source": item["source"], "text": " ".join(answer["text"].split())}
        ticked = answer.get("categories")
        if (
            kind == "post-editing"
            and isinstance(ticked, list)
            and all(c in [*CATEGORIES] for c in ticked)
        ):
            return [{**written, "original": item["text"], "categories": " ".join(ticked)}]
        if kind == "translation" and isinstance(answer.get("needed"), bool):
            return [{**written, "needed": answer["needed"]}]
    raise InputError(f"{place}: this is no answer that the form gives. Ask for the file again.")
