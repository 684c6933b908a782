"""Translates what a command line or a file gives, and prints it."""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairseq_mmt.corpus.sentence import Sentence
from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.support.files import decode, parse_json, read_lines
from fairseq_mmt.translator.requests import Request, parse_requests, translation_json
from fairseq_mmt.vision.drawing import draw_links, save_drawing
from fairseq_mmt.vision.photos import load_photo


def translate_one(
    translator: Any,
    text: str,
    image: Path | None,
    regions: str | None,
    draw: Path | None,
    as_json: bool,
) -> None:
    boxes = None if regions is None else parse_json(regions, "--regions")
    translation = translator.translate(text, image, regions=boxes)
    if draw and image:
        source = Sentence(translation.words, None, translation.size, translation.regions)
        save_drawing(draw_links(load_photo(image), source), draw)
    for note in translation.notes:
        warn(note)
    print(translation_json(translation, str(image) if image else None) if as_json else translation)


def translate_lines(
    translator: Any, path: Path | None, images: Path | None, batch_size: int, as_json: bool
) -> None:
    """An error ends the run, after every batch before it is printed."""
    lines = read_lines(path) if path else (decode(line, "the input") for line in sys.stdin.buffer)
    numbered = parse_requests(
        lines, path or "the input", images or (path.parent if path else Path())
    )
    waiting: deque[tuple[str, Request]] = deque()

    def requests() -> Iterator[Request]:
        for place, request in numbered:
            waiting.append((place, request))
            yield request

    try:
        for translation in translator.translate_all(requests(), batch_size):
            place, request = waiting.popleft()
            for note in translation.notes:
                warn(f"{place}: {note}")
            image = request.image and str(request.image)
            print(
                translation_json(translation, image or None) if as_json else translation, flush=True
            )
    except InputError as error:
        if not waiting or str(error).startswith(f"{path or 'the input'}, line"):
            raise
        raise InputError(f"{waiting[-1][0]}: {error}") from None
