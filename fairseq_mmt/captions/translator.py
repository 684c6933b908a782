"""From a caption and a photograph to a translation, with any kind of model."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol, overload

from PIL import Image

from fairseq_mmt.captions.options import MAX_BEAM, check_count
from fairseq_mmt.captions.regions import FoundRegion, plain, plain_regions
from fairseq_mmt.captions.requests import Hypothesis, Picture, Regions, Request, Translation
from fairseq_mmt.captions.turns import Turns
from fairseq_mmt.common.errors import InputError, SetupError
from fairseq_mmt.vision.photos import as_photo

_TERM = re.compile(r"(?=.*\w)[^\0-\x1f\ud800-\udfff]{1,100}")


class Model(Protocol):
    photo_side: int | None  # in pixels, if a photograph may be decoded that small
    batch_size: int  # unless the caller gives one

    def prepare(self, request: Request, photo: Image.Image | None) -> object:
        """Raises ``InputError`` for a bad request, so that no batch fails as a whole."""

    def translate(
        self, prepared: Sequence[Any], nbest: int
    ) -> Sequence[list[Translation] | InputError]:
        """For each result of ``prepare``, its translations with the best first."""


class Translator:
    """Checks requests, and passes them to a model in batches."""

    def __init__(self, model: Model, turns: Turns) -> None:
        self._model, self._turns = model, turns

    def translate(
        self,
        sentence: str,
        image: Picture | None = None,
        *,
        regions: Regions | None = None,
        size: tuple[int, int] | None = None,
        nbest: int = 1,
        gender: str | None = None,
        formality: str | None = None,
        terms: Mapping[int, str] | None = None,
    ) -> Translation:
        """See ``Request``. The result's ``nbest`` holds up to that many translations."""
        check_count("nbest", nbest, MAX_BEAM)
        prepared = self._prepare(Request(sentence, image, regions, size, gender, formality, terms))
        (outcome,) = self._translated([prepared], nbest)
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    def _translated(self, prepared: Sequence[object], nbest: int) -> list[Translation | InputError]:
        with self._turns.taken():
            outcomes = self._model.translate(prepared, nbest)
        return [*map(_best_or_error, outcomes)]

    @overload
    def translate_all(
        self, requests: Iterable[Request], batch_size: int | None = ..., *, nbest: int = ...
    ) -> Iterator[Translation]: ...

    @overload
    def translate_all(
        self,
        requests: Iterable[Request],
        batch_size: int | None = ...,
        *,
        nbest: int = ...,
        return_errors: bool,
    ) -> Iterator[Translation | InputError]: ...

    def translate_all(
        self,
        requests: Iterable[Request],
        batch_size: int | None = None,
        *,
        nbest: int = 1,
        return_errors: bool = False,
    ) -> Iterator[Translation | InputError]:
        """Yields one translation for each request, in order, and holds one batch at a time.

        A bad request raises after the earlier ones are yielded. With ``return_errors``, its
        ``InputError`` is yielded in its place and the rest go on.
        """
        batch_size = self._model.batch_size if batch_size is None else batch_size
        check_count("batch_size", batch_size)
        check_count("nbest", nbest, MAX_BEAM)
        if isinstance(requests, str | bytes) or not isinstance(requests, Iterable):
            raise InputError(
                f"requests must be a list of Request, but is {type(requests).__name__}."
            )
        outcomes = self._outcomes(requests, batch_size, nbest)
        return outcomes if return_errors else _raising(outcomes)

    def _outcomes(
        self, requests: Iterable[Request], batch_size: int, nbest: int
    ) -> Iterator[Translation | InputError]:
        prepared = map(self._prepared_or_error, requests)
        while batch := list(islice(prepared, batch_size)):
            accepted = [request for request in batch if not isinstance(request, InputError)]
            outcomes = iter(self._translated(accepted, nbest))
            for request in batch:
                yield request if isinstance(request, InputError) else next(outcomes)

    def _prepared_or_error(self, request: Request) -> object:
        try:
            return self._prepare(request)
        except SetupError:
            raise
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the photograph

    def _prepare(self, request: Request) -> object:
        if not isinstance(request, Request):
            raise InputError(f"this must be a Request, but is {type(request).__name__}.")
        sentence = request.sentence
        if not isinstance(sentence, str):
            raise InputError(f"the sentence must be text, but is {sentence!r:.60}.")
        if re.search(r"[\0\ud800-\udfff]", sentence):
            raise InputError("the sentence holds bytes that are not text. Save it as UTF-8.")
        sentence = unicodedata.normalize("NFC", sentence)
        side = self._model.photo_side if request.regions is None else None
        photo = None if request.image is None else as_photo(request.image, side)
        regions = plain_regions(request.regions, sentence)
        size, terms = plain(request.size), _terms(request.terms, len(sentence.split()))
        request = replace(request, sentence=sentence, regions=regions, size=size, terms=terms)  # type: ignore[arg-type]
        with self._turns.taken():
            return self._model.prepare(request, photo)


def _terms(terms: object, words: int) -> dict[int, str]:
    if terms is None:
        return {}
    if not isinstance(terms, Mapping) or not all(
        type(at) is int and 0 <= at < words and isinstance(term, str) and _TERM.fullmatch(term)
        for at, term in terms.items()
    ):
        raise InputError(
            f'terms must be like {{3: "Robbe"}}, with positions from 0 to {words - 1} and at most '
            "100 characters on one line."
        )
    return {at: term.strip() for at, term in terms.items()}


def _best_or_error(hypotheses: Sequence[Translation] | InputError) -> Translation | InputError:
    if isinstance(hypotheses, InputError):
        return hypotheses
    best = hypotheses[0]
    return replace(
        best,
        regions=tuple(FoundRegion.of(region, best.words) for region in best.regions),
        nbest=tuple(Hypothesis(other.text, other.score) for other in hypotheses),
    )


def _raising(outcomes: Iterable[Translation | InputError]) -> Iterator[Translation]:
    for number, outcome in enumerate(outcomes, 1):
        if isinstance(outcome, InputError):
            raise InputError(f"request {number}: {outcome}")
        yield outcome
