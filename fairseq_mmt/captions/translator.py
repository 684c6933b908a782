"""From a caption and a photograph to a translation, with any kind of model."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, overload

from PIL import Image

from fairseq_mmt.captions.regions import FoundRegion, plain, plain_regions
from fairseq_mmt.captions.requests import Hypothesis, Picture, Regions, Request, Translation
from fairseq_mmt.captions.settings import READY_ONLY, ReadySettings, language_pair
from fairseq_mmt.captions.turns import Turns
from fairseq_mmt.captions.wishes import Wishes
from fairseq_mmt.common.allocator import without_collector
from fairseq_mmt.common.errors import InputError, SetupError
from fairseq_mmt.common.workarounds import quiet_import
from fairseq_mmt.exported.folder import read_config, takes_terms
from fairseq_mmt.vision.photos import as_photo

if TYPE_CHECKING:
    from fairseq_mmt.exported.model import ExportedModel

MAX_BEAM = 1000
_SECOND_SENTENCE = re.compile(r"(\w{3}| )[.!?] \w")
_TERM = re.compile(r"(?=.*\w)[^\0-\x1f\ud800-\udfff]{1,100}")
_Name = str | os.PathLike[str]


class _Model(Protocol):
    photo_side: int | None  # in pixels, if it needs no more of a whole picture

    def prepare(self, request: Request, photo: Image.Image | None) -> Any:
        """Raises ``InputError`` for a bad request, so that no batch fails as a whole."""

    def translate(
        self, prepared: Sequence[Any], nbest: int
    ) -> Sequence[list[Translation] | InputError]: ...


class _Exported:
    """A trained model reads a caption as one sentence, and takes no wishes."""

    photo_side: int | None = None

    def __init__(self, model: "ExportedModel") -> None:
        self._model = model

    def prepare(self, request: Request, photo: Image.Image | None) -> Any:
        wishes = Wishes().but(gender=request.gender, formality=request.formality)
        given = request.regions, request.size, request.terms or {}
        return self._model.prepare(request.sentence, photo, *given), wishes

    def translate(self, prepared: Sequence[Any], nbest: int) -> list[list[Translation]]:
        found = self._model.translate([own for own, _ in prepared], nbest)
        for (_, wishes), each in zip(prepared, found, strict=True):
            notes = [f'this model cannot be told "{wish}"' for wish in wishes if wish]
            if _SECOND_SENTENCE.search(" ".join(each[0].words)):
                notes.append(
                    "this model reads several sentences as one, and may drop some. Give each alone"
                )
            each[0] = replace(each[0], notes=(*each[0].notes, *notes))
        return found


class Translator:
    """Make one with ``load``. Bad input raises ``InputError``."""

    @classmethod
    def load(
        cls,
        path: _Name,
        *,
        cpu: bool = False,
        beam: int | None = None,
        lenpen: float | None = None,
        unkpen: float | None = None,
        detector: str | None = None,
        backbone: str | None = None,
        tagger: str | None = None,
        text_model: _Name | None = None,
        image_text_model: _Name | None = None,
        dictionary: _Name | Sequence[_Name] | None = None,
        wordnet: _Name | None = None,
        glossary: _Name | None = None,
        guess_gender: bool = False,
        similarity_model: _Name | None = None,
        keep: str | Sequence[str] | None = None,
        gender: str | None = None,
        formality: str | None = None,
        server: str | None = None,
        server_requests: int | None = None,
        server_timeout: float | None = None,
        explain: bool = False,
    ) -> "Translator":
        """Opens a ready translator, such as ``"en-de"``, or a folder that ``export`` wrote.

        Each option replaces the model's own. Those from ``text_model`` on are the ready one's.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f'the model must be a folder or a pair like "en-de", but is {path!r}.')
        if beam is not None:
            _check_count("beam", beam, MAX_BEAM)
        for name, value in (("lenpen", lenpen), ("unkpen", unkpen)):
            if value is not None and (not isinstance(value, Real) or math.isnan(value)):
                raise InputError(f"{name} must be a number, but is {value!r}.")
        search = {"beam": beam, "lenpen": lenpen, "unkpen": unkpen}
        names = {
            "detector": detector,
            "backbone": backbone,
            "tagger": tagger,
            "text_model": text_model,
            "image_text_model": image_text_model,
            "dictionary": dictionary,
            "wordnet": wordnet,
            "glossary": glossary,
            "guess_gender": guess_gender or None,
            "similarity_model": similarity_model,
            "keep": keep,
            "gender": gender,
            "formality": formality,
            "server": server,
            "server_requests": server_requests,
            "server_timeout": server_timeout,
            "explain": explain or None,
        }
        return cls(Path(path), cpu, _given(search), _given(names))

    @without_collector()
    def __init__(
        self, folder: Path, cpu: bool, search: Mapping[str, Any], names: Mapping[str, Any]
    ) -> None:
        self._model: _Model
        self._turns = Turns(survives_forks="server" in names)
        pair = language_pair(folder)
        if not pair and takes_terms(folder):
            config = read_config(folder)
            pair, names = (config.source_lang, config.target_lang), {"text_model": folder, **names}
        if pair:
            settings = ReadySettings.of(pair, {**search, **names, "cpu": cpu})
            from fairseq_mmt.captions.model import ReadyModel

            self._model = ReadyModel(settings)
            return
        if misplaced := [name for name in READY_ONLY if name in names]:
            raise InputError(
                f"--{misplaced[0].replace('_', '-')} is for a ready translator such as en-de, "
                f"and {folder} is not one. Leave it out."
            )
        with quiet_import():
            from fairseq_mmt.exported.model import ExportedModel

        self._model = _Exported(ExportedModel(folder, cpu, search, names))

    def translate(
        self,
        sentence: str,
        image: "Picture | None" = None,
        *,
        regions: Regions | None = None,
        size: tuple[int, int] | None = None,
        nbest: int = 1,
        gender: str | None = None,
        formality: str | None = None,
        terms: Mapping[int, str] | None = None,
    ) -> Translation:
        """See ``Request``. The result's ``nbest`` holds up to that many translations."""
        _check_count("nbest", nbest, MAX_BEAM)
        prepared = self._prepare(Request(sentence, image, regions, size, gender, formality, terms))
        (found,) = self._translated([prepared], nbest)
        if isinstance(found, InputError):
            raise found
        return found

    def _translated(self, prepared: Sequence[Any], nbest: int) -> list[Translation | InputError]:
        with self._turns.taken():
            found = self._model.translate(prepared, nbest)
        return [each if isinstance(each, InputError) else _merged(each) for each in found]

    @overload
    def translate_all(
        self,
        requests: Iterable[Request],
        batch_size: int = ...,
        *,
        nbest: int = ...,
        return_errors: Literal[False] = ...,
    ) -> Iterator[Translation]: ...

    @overload
    def translate_all(
        self,
        requests: Iterable[Request],
        batch_size: int = ...,
        *,
        nbest: int = ...,
        return_errors: Literal[True],
    ) -> Iterator[Translation | InputError]: ...

    def translate_all(
        self,
        requests: Iterable[Request],
        batch_size: int = 32,
        *,
        nbest: int = 1,
        return_errors: bool = False,
    ) -> Iterator[Translation | InputError]:
        """In order, and without holding more than a batch.

        A bad request raises once all before it are out. With ``return_errors``, its
        ``InputError`` takes its place and the rest go on.
        """
        _check_count("batch_size", batch_size)
        _check_count("nbest", nbest, MAX_BEAM)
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
            good = [each for each in batch if not isinstance(each, InputError)]
            found = iter(self._translated(good, nbest))
            for each in batch:
                yield each if isinstance(each, InputError) else next(found)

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
        if any(each == "\0" or "\ud800" <= each <= "\udfff" for each in sentence):
            raise InputError("the sentence holds bytes that are not text. Save it as UTF-8.")
        sentence = unicodedata.normalize("NFC", sentence)
        side = self._model.photo_side if request.regions is None else None
        photo = None if request.image is None else as_photo(request.image, side)
        regions = plain_regions(request.regions, sentence)
        size, terms = plain(request.size), _terms(request.terms, len(sentence.split()))
        request = replace(request, sentence=sentence, regions=regions, size=size, terms=terms)  # type: ignore[arg-type]
        with self._turns.taken():
            return self._model.prepare(request, photo)


def _terms(given: object, words: int) -> dict[int, str]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(
        type(at) is int and 0 <= at < words and isinstance(term, str) and _TERM.fullmatch(term)
        for at, term in given.items()
    ):
        raise InputError(
            f'terms must be like {{3: "Robbe"}}, with positions from 0 to {words - 1} and at most '
            "100 characters on one line."
        )
    return {at: term.strip() for at, term in given.items()}


def _merged(hypotheses: Sequence[Translation]) -> Translation:
    best = hypotheses[0]
    return replace(
        best,
        regions=tuple(FoundRegion.of(region, best.words) for region in best.regions),
        nbest=tuple(Hypothesis(each.text, each.score) for each in hypotheses),
    )


def _raising(outcomes: Iterable[Translation | InputError]) -> Iterator[Translation]:
    for number, outcome in enumerate(outcomes, 1):
        if isinstance(outcome, InputError):
            raise InputError(f"request {number}: {outcome}")
        yield outcome


def _check_count(name: str, value: object, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < 1 or (most and int(value) > most):
        span = f"from 1 to {most:,}" if most else "from 1"
        raise InputError(f"{name} must be a whole number {span}, but is {value!r:.60}.")


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
