"""What goes into a translation, and what comes out."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import IO, NamedTuple, TypeAlias, TypedDict

import numpy as np
from PIL import Image

from fairseq_mmt.common.errors import InputError, UpstreamError
from fairseq_mmt.common.sentence import Box, Region, Sentence
from fairseq_mmt.common.sentence_json import to_json

Picture: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray
Regions: TypeAlias = Sequence[Region | Mapping[str, object]]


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
    image: Picture | None = None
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
    """A source word whose translation was changed from the engine's own choice, and why."""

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


class Explanation(TypedDict, total=False):
    """The keys that ``--json`` and the server's page share."""

    notes: Sequence[str]
    without_picture: str
    changes: Sequence[Mapping[str, object]]  # each a ``ChangedWord``
    ambiguous: Sequence[Mapping[str, object]]  # each an ``AmbiguousWord``


class TranslationRecord(Explanation, total=False):
    """A ``Translation`` as JSON: what ``--json`` prints and a job's journal stores."""

    translation: str
    tokens: Sequence[str]
    score: float
    image: str | None
    size: Sequence[int]
    words: Sequence[str]
    regions: Sequence[Mapping[str, object]]
    nbest: Sequence[Mapping[str, str | float]]  # each a ``Hypothesis``


class Outcome(NamedTuple):
    """What became of one caption, in a job, the API or a review."""

    details: TranslationRecord
    error: str | None = None  # with one, any translation is that of an earlier run
    is_correction: bool = False  # the text is the user's own
    is_upstream: bool = False  # the error is that of the model's server

    @classmethod
    def of(cls, result: Translation | InputError, image: str | None = None) -> "Outcome":
        if isinstance(result, InputError):
            return cls({}, str(result), is_upstream=isinstance(result, UpstreamError))
        return cls(translation_record(result, image))

    @property
    def text(self) -> str:
        return self.details.get("translation", "")

    @property
    def notes(self) -> Sequence[str]:
        return self.details.get("notes", ())


def translation_record(translation: Translation, image: str | None) -> TranslationRecord:
    source = Sentence(translation.words, image, translation.size, translation.regions)
    record = TranslationRecord(
        translation=translation.text, tokens=translation.tokens, score=translation.score
    )
    record.update(json.loads(to_json(source)))
    record["notes"] = translation.notes
    if translation.without_picture is not None:
        record["without_picture"] = translation.without_picture
        record["changes"] = [asdict(change) for change in translation.changes]
        record["ambiguous"] = [asdict(word) for word in translation.ambiguous]
    if len(translation.nbest) > 1:
        record["nbest"] = [hypothesis._asdict() for hypothesis in translation.nbest]
    return record
