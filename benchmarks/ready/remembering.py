"""A stored translator that also keeps its pictures' vectors on disk, to try settings quickly."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from benchmarks.ready.answers import Answers
from benchmarks.ready.data import Item
from benchmarks.ready.stored import stored_model
from fairseq_mmt.captions.model import Prepared, ReadyModel
from fairseq_mmt.captions.requests import Request, Translation
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.vision.photos import load_photo

_FAILED = Translation("", (), 0, (), (), None, ("failed",), without_picture="")


def remembering_model(lang: str, **options: object) -> ReadyModel:
    model, answers = stored_model(lang, **options), Answers()
    parts = model.stages.senses.parts
    vision = parts.image_text
    picture_soon = vision.picture_soon

    def picture_again(photo: Any) -> Callable[[], Any]:
        key, pixels = f"picture {vision.key}", photo.tobytes()
        (vector,) = answers.each(key, [pixels], lambda _: [picture_soon(photo)()])
        return lambda: vector

    vision.picture_soon = picture_again
    if detector := parts.detector:
        phrases = detector.phrases
        detector.phrases = lambda photo, *rest: answers.each(
            f"boxes {rest}", [photo.tobytes()], lambda _: [phrases(photo, *rest)]
        )[0]
    return model


def prepared(model: ReadyModel, items: Sequence[Item]) -> list[Prepared]:
    return [
        model.prepare(Request(item.sentence), load_photo(item.image))
        for item in tqdm(items, "looking", leave=False, mininterval=30)
    ]


def translated(
    model: ReadyModel, requests: Sequence[Prepared], **changed: float
) -> list[Translation]:
    senses = model.stages.senses
    usual, senses.weights = senses.weights, replace(senses.weights, **changed)
    starts = tqdm(range(0, len(requests), 32), "translating", leave=False, delay=30, mininterval=30)
    found = [each for at in starts for each in model.translate(requests[at : at + 32])]
    senses.weights = usual
    return [_FAILED if isinstance(each, InputError) else each[0] for each in found]
