"""What each noun is looked for in: the whole picture, or its own box."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from fairseq_mmt.captions.senses.base import PendingView, Scene, View
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.values import Noun
from fairseq_mmt.common.sentence import Box, Sentence

# A picture shows few of these, so their median score is that of any unrelated text. An image-text
# model's logits are log-odds already, and need only this zero to mean the same in every model.
UNRELATED = [
    f"{word} ({word})"
    for word in str.split(
        "anvil violin soup tractor owl pillow candle bridge lemon glacier wallet ladder camel "
        "helmet cactus kettle tunnel envelope lobster drum onion tent rocket magnet dentist"
    )
]
_LEAST_SCORE = 0.02  # of a detector's box, as for the links of a data-bin
_MARGIN = 0.15  # of a box's side, so that some of its surroundings are seen


def view_soon(parts: Parts, photo: Image.Image, box: Box | None = None) -> PendingView:
    embedded = parts.image_text.picture_soon(photo)

    @cache
    def view() -> View:
        vector = embedded()
        return View(vector, float(np.median(parts.image_text.words(UNRELATED) @ vector)), box)

    return view


def views_of(
    parts: Parts, scene: Scene, nouns: Sequence[Sequence[Noun]]
) -> list[dict[Noun, PendingView]]:
    """For each sentence, each noun's view: its box, or the whole picture if it has none."""
    photo, caption = scene.photo, scene.caption
    if photo is None:
        return [{} for _ in nouns]
    size = caption.size or photo.size
    whole = Box(0, 0, *size)
    wanted = [
        (number, noun)
        for number, in_sentence in enumerate(nouns)
        for noun in in_sentence
        if not noun.is_title and parts.candidates(noun).offered
    ]
    boxes: list[Box | None] = [None] * len(wanted)
    if scene.has_own_boxes:
        boxes = [_users_box(caption, scene.position(at, noun.end - 1)) for at, noun in wanted]
    elif parts.detector:
        phrases = [noun.phrase.lower() for _, noun in wanted]
        hits = parts.detector.phrases(photo, size, ["object"], phrases)
        boxes = [hit.box if hit and hit.score >= _LEAST_SCORE else None for hit in hits]

    vectors: dict[Box, PendingView] = {}
    views: list[dict[Noun, PendingView]] = [{} for _ in nouns]
    for (number, noun), box in zip(wanted, boxes, strict=True):
        box = box or whole
        if box not in vectors:
            shown = photo if box == whole else _cropped(photo, box.scaled(size, photo.size))
            vectors[box] = view_soon(parts, shown, None if box == whole else box)
        views[number][noun] = vectors[box]
    return views


def _users_box(caption: Sentence, position: int) -> Box | None:
    """The box round all regions that have the word as their head, or else among their tokens."""
    regions = [region for region in caption.regions if position in region.heads]
    regions = regions or [region for region in caption.regions if position in region.tokens]
    if not regions:
        return None
    x0, y0, x1, y1 = zip(*(region.box for region in regions), strict=True)
    return Box(min(x0), min(y0), max(x1), max(y1))


def _cropped(photo: Image.Image, box: Box) -> Image.Image:
    across, down = _MARGIN * (box.x1 - box.x0) + 1, _MARGIN * (box.y1 - box.y0) + 1
    right, bottom = min(photo.width, box.x1 + across), min(photo.height, box.y1 + down)
    return photo.crop((max(0, box.x0 - across), max(0, box.y0 - down), right, bottom))
