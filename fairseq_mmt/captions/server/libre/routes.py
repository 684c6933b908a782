"""/translate, /languages, /detect and /frontend/settings."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request as WebRequest

from fairseq_mmt.captions.requests import Request, Translation
from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.access import Access
from fairseq_mmt.captions.server.libre.languages import detected, is_same_language, language_name
from fairseq_mmt.captions.server.libre.parameters import Parameters
from fairseq_mmt.captions.server.libre.pieces import Pieces, pieces_of
from fairseq_mmt.captions.server.model import ServedModel
from fairseq_mmt.captions.server.pictures import from_data_url
from fairseq_mmt.captions.server.worker import Found, Worker
from fairseq_mmt.common.errors import InputError

PATHS = ("/translate", "/languages", "/detect", "/frontend/settings")


def libre_routes(model: ServedModel, worker: Worker, access: Access) -> APIRouter:
    router, pair = APIRouter(), (model.source_lang, model.target_lang)
    source, target = ({"code": code, "name": language_name(code)} for code in pair)

    async def admitted(web: WebRequest) -> Parameters:
        given = await Parameters.of(web)
        access.check(web, given.optional("api_key"), if_missing=400)  # as LibreTranslate does
        return given

    @router.get("/languages")
    async def languages() -> Any:
        return [source | {"targets": [model.target_lang]}, target | {"targets": []}]

    @router.get("/frontend/settings")
    async def settings() -> Any:
        return {
            "charLimit": limits.CHARACTERS,
            "frontendTimeout": 500,
            "apiKeys": bool(access.key),
            "keyRequired": bool(access.key),
            "suggestions": False,
            "filesTranslation": False,
            "supportedFilesFormat": [],
            "language": {"source": source, "target": target},
        }

    @router.post("/detect")
    async def detect(web: WebRequest) -> Any:
        texts = (await admitted(web)).texts()
        return [await run_in_threadpool(detected, "\n".join(texts), *pair)]

    @router.post("/translate")
    async def translate(web: WebRequest) -> Any:
        given = await admitted(web)
        texts, asked_source, count = given.texts(), given.required("source"), given.alternatives()
        is_html = _is_html(given)
        pieces = [pieces_of(text, is_html, model.is_ready) for text in texts]
        columns: dict[str, list[Any]] = {}
        if asked_source == "auto":
            words = "\n".join(t for text in texts for t in pieces_of(text, is_html, False).texts)
            guess = await run_in_threadpool(detected, words, *pair)
            asked_source, columns["detectedLanguage"] = guess["language"], [guess] * len(texts)
        if not _needs_translating(asked_source, given.required("target"), model):
            pieces = [Pieces([], [text]) for text in texts]
        requests = _requests(given, pieces)
        found = iter(await worker.translated(requests, web.is_disconnected, count + 1))
        results = [
            _sound([next(found) for _ in own.texts], f"text {at} of q: " * given.is_list("q"))
            for at, own in enumerate(pieces, 1)
        ]
        ranked = [_ranked(*each) for each in zip(pieces, results, strict=True)]
        columns["translatedText"] = [each[0] for each in ranked]
        if count:
            columns["alternatives"] = [each[1 : count + 1] for each in ranked]
        if given.is_on("notes"):  # only then, since some clients refuse a key they do not know
            columns["notes"] = [_notes(own) for own in results]
        return columns if given.is_list("q") else {name: one for name, (one,) in columns.items()}

    return router


def _is_html(given: Parameters) -> bool:
    if (kind := given.optional("format") or "text") not in ("text", "html"):
        raise InputError(f"format must be text or html, but is {kind:.40}.")
    return kind == "html"


def _needs_translating(source: str, target: str, model: ServedModel) -> bool:
    if is_same_language(target, model.target_lang):
        if is_same_language(source, model.source_lang):
            return True
        if is_same_language(source, model.target_lang):
            return False
    raise InputError(
        f"{source:.20} to {target:.20} is not supported. This server translates "
        f"{model.source_lang} to {model.target_lang}."
    )


def _requests(given: Parameters, pieces: Sequence[Pieces]) -> list[Request]:
    """One image goes with every text, and a list of them has one for each."""
    urls = given.each("image") if given.is_list("image") else [given.optional("image") or ""]
    images = [from_data_url(url) if url else None for url in urls]
    if not given.is_list("image"):
        images *= len(pieces)
    if len(images) != len(pieces):
        raise InputError(
            f"q has {len(pieces):,} texts but image has {len(images):,}. Give one for each text, "
            "with null for none."
        )
    gender, formality = given.optional("gender"), given.optional("formality")
    return [
        Request(text, image, gender=gender, formality=formality)
        for own, image in zip(pieces, images, strict=True)
        for text in own.texts
    ]


def _sound(found: Sequence[Found], place: str) -> list[Translation]:
    for each in found:
        if isinstance(each, InputError):
            raise InputError(f"{place}{each}")
    return [each for each in found if isinstance(each, Translation)]


def _notes(found: Sequence[Translation]) -> list[str]:
    return list(dict.fromkeys(note for each in found for note in each.notes))


def _ranked(pieces: Pieces, found: Sequence[Translation]) -> list[str]:
    """The second best has the second best of each piece, and so on. None comes twice."""
    lists = [[each.text for each in one.nbest] or [one.text] for one in found]
    ranks = range(max(map(len, lists), default=1))
    texts = (pieces.joined([each[min(rank, len(each) - 1)] for each in lists]) for rank in ranks)
    return list(dict.fromkeys(texts))
