"""What goes into a translation and what comes out, as values and as lines of JSON."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_mmt.corpus.json_form import to_json
from fairseq_mmt.corpus.sentence import Region, Sentence
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import parse_json

if TYPE_CHECKING:
    from PIL import Image


@dataclass(frozen=True)
class Request:
    """A sentence to translate, with its photograph as a path or a PIL image.

    ``regions`` replace the detector. Each is like ``{"box": [x0, y0, x1, y1], "label": "beanie",
    "tokens": [0, 1]}``, where ``tokens`` count the sentence's words between spaces, from 0.
    ``size`` is that of the picture which the boxes were drawn on, if not the photograph's own.
    """

    sentence: str
    image: "str | os.PathLike[str] | Image.Image | None" = None
    regions: Sequence[Mapping[str, Any]] | None = None
    size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Translation:
    text: str  # detokenised
    tokens: tuple[str, ...]  # the words as the model wrote them
    score: float  # log-probability per token in bits, as fairseq-generate prints it
    words: tuple[str, ...]  # of the source, which the regions' ``tokens`` and ``heads`` count
    regions: tuple[Region, ...]
    size: tuple[int, int] | None
    notes: tuple[str, ...]  # such as that nothing was found in the photograph

    def __str__(self) -> str:
        return self.text


def translation_json(translation: Translation, image: str | None) -> str:
    source = Sentence(translation.words, image, translation.size, translation.regions)
    record = {
        "translation": translation.text,
        "tokens": translation.tokens,
        "score": translation.score,
    }
    return json.dumps(
        {**record, **json.loads(to_json(source)), "notes": translation.notes}, ensure_ascii=False
    )


def parse_requests(
    lines: Iterable[str], name: object, folder: Path
) -> Iterator[tuple[str, Request]]:
    """Each line's place and request. A line is a JSON object, or a sentence with no photograph."""
    blank = None
    for number, line in enumerate(lines, 1):
        place = f"{name}, line {number}"
        if not line.strip():
            blank = blank or place
            continue
        if blank:
            raise InputError(f"{blank}: the sentence is empty. Remove the line.")
        if not line.lstrip().startswith(("{", "[{")) and line.strip() != "[":
            yield place, Request(line.strip())
            continue
        record = parse_json(line, place)
        if not isinstance(record, dict):
            raise InputError(f"{place}: this is a JSON list. Write one object a line.")
        sentence, image = record.get("sentence", record.get("text")), record.get("image")
        words = record.get("words")
        if sentence is None and isinstance(words, list) and all(isinstance(w, str) for w in words):
            sentence = " ".join(words)
        if not isinstance(sentence, str) or not isinstance(image, str | None):
            raise InputError(
                f'{place}: each line must be like {{"sentence": "a hat", "image": "1.jpg"}}.'
            )
        yield (
            place,
            Request(
                sentence,
                folder / image if image else None,
                record.get("regions"),
                record.get("size"),
            ),
        )
