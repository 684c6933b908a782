"""What ``fairseq-mmt translate`` does with one sentence."""

import json
from collections.abc import Callable
from pathlib import Path

from fairseq_mmt.captions.requests import Request, translation_record
from fairseq_mmt.captions.translator import Translator
from fairseq_mmt.common.errors import warn
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.vision.drawing import draw_links, save_drawing
from fairseq_mmt.vision.photos import as_photo


def translate_one(
    load: Callable[[], Translator], request: Request, nbest: int, draw: Path | None, as_json: bool
) -> str:
    """The text to print. Notes go to the error stream, and the drawing to ``draw``."""
    photo = None if request.image is None else as_photo(request.image)  # before the model loads
    translation = load().translate(request.sentence, photo, regions=request.regions, nbest=nbest)
    if draw and photo:
        source = Sentence(translation.words, None, translation.size, translation.regions)
        save_drawing(draw_links(photo, source), draw)
    for note in translation.notes:
        warn(note)
    if as_json:
        record = translation_record(translation, str(request.image) if photo else None)
        return json.dumps(record, ensure_ascii=False) + "\n"
    return "".join(f"{hypothesis.text}\n" for hypothesis in translation.nbest)
