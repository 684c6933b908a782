"""What goes into a translation, and what comes out."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias

from fairseq_mmt.common.sentence import Box, Region, Sentence
from fairseq_mmt.common.sentence_json import to_json

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

Picture: TypeAlias = "str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray"
Regions: TypeAlias = Sequence[Region | Mapping[str, Any]]


@dataclass(frozen=True)
class Request:
    """A caption, and its photograph: a path, bytes, an open file, a PIL image or a NumPy array.

    ``regions`` replace the detector. Each is a ``Region``, or like ``{"box": [x0, y0, x1, y1],
    "label": "beanie", "tokens": [0, 1]}``, where ``tokens`` count the words between spaces, from 0.
    ``size`` is that of the picture which the boxes were drawn on, if not the photograph's own.
    ``gender`` is "female" or "male", for a person whom the caption leaves open. ``formality`` is
    "formal" or "informal", as in Sie or du. Both replace what the translator was loaded with.
    ``terms`` says how to translate some nouns, by their place among the words: ``{3: "Robbe"}``.
    A term also goes for each repeat of its noun that is given none.
    """

    sentence: str
    image: "Picture | None" = None
    regions: Regions | None = None
    size: tuple[int, int] | None = None
    gender: str | None = None
    formality: str | None = None
    terms: Mapping[int, str] | None = None


class Hypothesis(NamedTuple):
    text: str
    score: float


@dataclass(frozen=True)
class WeighedSense:
    translation: str
    score: float  # from 0 to 1: how likely the sentence and the picture make it
    meaning: str = ""  # in the source language


@dataclass(frozen=True)
class AmbiguousWord:
    """A word of the source with several senses. ``Request.terms`` takes another of them."""

    word: str
    position: int  # among the translation's ``words``
    chosen: str
    senses: tuple[WeighedSense, ...]  # the likeliest first


@dataclass(frozen=True)
class ChangedWord:
    """A word of the source that is translated otherwise than the translator would by itself."""

    word: str | None  # a server does not say which
    position: int | None  # among the translation's ``words``
    chosen: str
    instead_of: str
    reason: str  # "picture", "sentence", "gender", "glossary" or "request"
    senses: tuple[WeighedSense, ...]  # the likeliest first
    box: Box | None  # where it was seen, if not in the whole picture
    meaning: str = ""  # of the chosen term, in the source language


@dataclass(frozen=True)
class Translation:
    text: str  # detokenised
    tokens: tuple[str, ...]  # the words as the model wrote them
    score: float  # log-probability per token in bits, as fairseq-generate prints it
    words: tuple[str, ...]  # of the source, which the regions' ``tokens`` and ``heads`` count
    regions: tuple[Region, ...]
    size: tuple[int, int] | None
    notes: tuple[str, ...]  # such as that nothing was found in the photograph
    nbest: tuple[Hypothesis, ...] = ()  # this translation first
    # Only the ready translator knows the rest.
    changes: tuple[ChangedWord, ...] = ()
    without_picture: str | None = None
    ambiguous: tuple[AmbiguousWord, ...] = ()

    def __str__(self) -> str:
        return self.text


def translation_record(translation: Translation, image: str | None) -> dict[str, Any]:
    """What ``translate --json`` prints."""
    source = Sentence(translation.words, image, translation.size, translation.regions)
    record = {
        "translation": translation.text,
        "tokens": translation.tokens,
        "score": translation.score,
        **json.loads(to_json(source)),
        "notes": translation.notes,
    }
    if translation.without_picture is not None:
        record["without_picture"] = translation.without_picture
        record["changes"] = [asdict(change) for change in translation.changes]
        record["ambiguous"] = [asdict(word) for word in translation.ambiguous]
    if len(translation.nbest) > 1:
        record["nbest"] = [each._asdict() for each in translation.nbest]
    return record
