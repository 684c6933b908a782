"""A sentence as one line of JSON: what users bring in ``P.jsonl`` and ``inspect`` prints."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, TypeGuard

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import parse_json
from fairseq_mmt.common.sentence import MAX_REGIONS, Box, Region, Sentence, each_box_once

MAX_COORDINATE = 10**6
# Annotation tools overshoot by a few pixels. More than this means a box for another size.
_OVERSHOOT_PIXELS, _OVERSHOOT_SHARE = 10, 0.05
_SENTENCE_KEYS = ("image", "size", "words", "regions")
_REGION_KEYS = ("box", "label", "tokens", "heads", "head_labels")


def to_json(sentence: Sentence) -> str:
    record: dict[str, object] = {"image": sentence.image}
    if sentence.size:
        record["size"] = sentence.size
    record["words"] = sentence.words
    record["regions"] = [_region_record(region) for region in sentence.regions]
    return json.dumps(record, ensure_ascii=False)


def _region_record(region: Region) -> Mapping[str, object]:
    box = [int(edge) if edge == int(edge) else edge for edge in region.box]
    record = {"box": box, "label": region.label, "tokens": region.tokens, "heads": region.heads}
    return {**record, "head_labels": region.head_labels} if region.head_labels else record


def from_json(line: str, words: Sequence[str], place: str) -> Sentence:
    """Reads and checks the line that describes ``words``. ``place`` names it in errors."""
    record = parse_json(line, place)
    try:
        return parse_sentence(record, words)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def parse_sentence(record: Any, words: Sequence[str]) -> Sentence:
    _check_keys(record, "image", _SENTENCE_KEYS, 'each line must be like {"image": "17.jpg"}')
    image = record["image"]
    if image is not None and not (_is_text(image) and image.strip()):
        raise InputError(f'"image" must be a file name or null, but is {_shown(image)}.')
    if record.get("words") is not None:
        _check_words(record["words"], words)
    size = _parse_size(record.get("size"))
    entries = [] if record.get("regions") is None else record["regions"]
    if not isinstance(entries, list):
        raise InputError(f'"regions" must be a list, but is {_shown(entries)}.')
    if len(entries) > MAX_REGIONS:
        raise InputError(f"{len(entries):,} regions are over the limit of {MAX_REGIONS}.")
    regions = each_box_once(_parse_region(entry, len(words), size) for entry in entries)
    return Sentence(tuple(words), image, size, regions)


def checked_box(box: Box, size: tuple[int, int] | None) -> Box:
    """The box, clipped to a picture of that size."""
    x0, y0, x1, y1 = box
    if x1 <= x0 or y1 <= y0:
        raise InputError(
            f"box {list(box)} is empty or inverted. Give x0, y0, x1, y1 with x0 < x1 and "
            "y0 < y1, not x, y, width, height."
        )
    width, height = size or (MAX_COORDINATE, MAX_COORDINATE)
    if x0 >= 0 and y0 >= 0 and x1 <= width and y1 <= height:
        return box
    slack = max(_OVERSHOOT_PIXELS, _OVERSHOOT_SHARE * max(size or (x1, y1)))
    clipped = Box(max(x0, 0), max(y0, 0), min(x1, width), min(y1, height))
    outside = clipped.x1 <= clipped.x0 or clipped.y1 <= clipped.y0
    if outside or max(-x0, -y0, x1 - width, y1 - height) > slack:
        picture = f"a picture of {width} by {height}" if size else "the picture"
        raise InputError(
            f'box {list(box)} lies outside {picture}. Give as "size" the width and height '
            "that the boxes were drawn on."
        )
    return clipped


def _parse_region(entry: Any, word_count: int, size: tuple[int, int] | None) -> Region:
    _check_keys(entry, "box", _REGION_KEYS, 'each region must be like {"box": [x0, y0, x1, y1]}')
    edges = entry["box"]
    if not _are_numbers(edges, 4):
        raise InputError(f'"box" must be four numbers, x0, y0, x1, y1, but is {_shown(edges)}.')
    box = checked_box(Box(*edges), size)
    if max(edges) < 1.1:
        raise InputError(
            f"box {edges} seems to be given from 0 to 1. Give pixels: multiply by the "
            "picture's width and height."
        )
    label = "" if entry.get("label") is None else entry["label"]
    if not _is_text(label):
        raise InputError(f'"label" must be text, but is {_shown(label)}.')
    label = unicodedata.normalize("NFC", label).strip()  # JSON may escape an accent
    tokens = _parse_positions(entry, "tokens", word_count)
    heads = _parse_positions(entry, "heads", word_count)
    if tokens is None:
        tokens = heads or []
    if heads is None:
        heads = sorted(tokens)[-1:]
    if not set(heads) <= set(tokens):
        raise InputError(f'"heads" {heads} must be among "tokens" {tokens}.')
    labels = entry.get("head_labels") or [label] * len(heads)
    if not (isinstance(labels, list) and len(labels) == len(heads) and all(map(_is_text, labels))):
        raise InputError(f'"head_labels" must give one label per head, but is {_shown(labels)}.')
    labels = [unicodedata.normalize("NFC", name).strip() for name in labels]
    by_head = dict(sorted(zip(heads, labels, strict=True)))
    head_labels = tuple(by_head.values()) if set(labels) - {label} else ()
    return Region(box, label, tuple(sorted(set(tokens))), tuple(by_head), head_labels)


def _parse_positions(entry: Mapping[str, object], key: str, word_count: int) -> list[int] | None:
    positions = entry.get(key)
    if positions is None:
        return None
    if not isinstance(positions, list) or any(type(at) is not int for at in positions):
        raise InputError(f'"{key}" must be a list of word positions, but is {_shown(positions)}.')
    for position in positions:
        if not 0 <= position < word_count:
            raise InputError(
                f'"{key}" links word {position}, which is outside a sentence of {word_count} '
                "words. Positions count from 0."
            )
    return positions


def _parse_size(size: object) -> tuple[int, int] | None:
    if size is None:
        return None
    if not _are_numbers(size, 2) or any(side < 1 or side != int(side) for side in size):
        raise InputError(f'"size" must be [width, height] in pixels, but is {_shown(size)}.')
    return int(size[0]), int(size[1])


def _check_words(listed: object, words: Sequence[str]) -> None:
    if not isinstance(listed, list) or not all(map(_is_text, listed)):
        raise InputError(f'"words" must be a list of tokens, but is {_shown(listed)}.')
    if listed == list(words):
        return
    for position, pair in enumerate(zip_longest(listed, words, fillvalue="")):
        if unicodedata.normalize("NFC", pair[0]) != unicodedata.normalize("NFC", pair[1]):
            raise InputError(
                f'"words" are not the source\'s tokens: word {position} is {_shown(pair[0])} here '
                f"and {_shown(pair[1])} in the source. Keep both files in the same order, and "
                "split the sentence on whitespace."
            )


def _check_keys(record: object, required: str, known: Sequence[str], example: str) -> None:
    if not isinstance(record, dict) or required not in record:
        raise InputError(f"{example}, but this one is {_shown(record)}.")
    for key in record:
        # Other keys are the user's own, but a near miss would silently lose links.
        for name in known:
            if name not in record and key.strip().lower().rstrip("s") == name.rstrip("s"):
                raise InputError(f'the key "{key}" must be spelled "{name}".')


def _are_numbers(values: object, count: int) -> TypeGuard[list[float]]:
    return (
        isinstance(values, list)
        and len(values) == count
        and all(type(value) in (int, float) and abs(value) <= MAX_COORDINATE for value in values)
    )


def _is_text(value: object) -> bool:
    return isinstance(value, str) and (
        value.isprintable() or not any(unicodedata.category(c) in ("Cc", "Cs") for c in value)
    )


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
