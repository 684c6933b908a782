"""/translate, /languages, /detect and /frontend/settings."""

from collections.abc import Sequence

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request as WebRequest

from fairseq_mmt.captions.requests import Outcome, Request
from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.access import Access
from fairseq_mmt.captions.server.libre.languages import detected, is_same_language, language_name
from fairseq_mmt.captions.server.libre.parameters import Parameters
from fairseq_mmt.captions.server.libre.pieces import Pieces, pieces_of
from fairseq_mmt.captions.server.model import ServedModel
from fairseq_mmt.captions.server.pictures import from_data_url
from fairseq_mmt.captions.server.worker import Worker
from fairseq_mmt.common.errors import InputError

PATHS = ("/translate", "/languages", "/detect", "/frontend/settings")


def libre_routes(model: ServedModel, worker: Worker, access: Access) -> APIRouter:
    router, pair = APIRouter(), (model.source_lang, model.target_lang)
    source, target = ({"code": code, "name": language_name(code)} for code in pair)

    async def admitted(web: WebRequest) -> Parameters:
        sent = await Parameters.of(web)
        access.check(web, sent.optional("api_key"), if_missing=400)  # as LibreTranslate does
        return sent

    @router.get("/languages")
    async def languages() -> object:
        return [source | {"targets": [model.target_lang]}, target | {"targets": []}]

    @router.get("/frontend/settings")
    async def settings() -> object:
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
    async def detect(web: WebRequest) -> object:
        texts = (await admitted(web)).texts()
        return [await run_in_threadpool(detected, "\n".join(texts), *pair)]

    @router.post("/translate")
    async def translate(web: WebRequest) -> object:
        sent = await admitted(web)
        texts, asked_source, count = sent.texts(), sent.required("source"), sent.alternatives()
        is_html = _is_html(sent)
        pieces = [pieces_of(text, is_html, model.is_ready) for text in texts]
        columns: dict[str, Sequence[object]] = {}
        if asked_source == "auto":
            words = "\n".join(t for text in texts for t in pieces_of(text, is_html, False).texts)
            guess = await run_in_threadpool(detected, words, *pair)
            asked_source, columns["detectedLanguage"] = guess["language"], [guess] * len(texts)
        if not _needs_translating(asked_source, sent.required("target"), model):
            pieces = [Pieces([], [text]) for text in texts]
        requests = _requests(sent, pieces)
        outcomes = iter(await worker.translated(requests, web.is_disconnected, count + 1))
        by_text = [[next(outcomes) for _ in cut.texts] for cut in pieces]
        for number, of_text in enumerate(by_text, 1):
            if errors := [outcome.error for outcome in of_text if outcome.error]:
                raise InputError(f"text {number} of q: " * sent.is_list("q") + errors[0])
        rankings = [*map(_ranked, pieces, by_text)]
        columns["translatedText"] = [ranking[0] for ranking in rankings]
        if count:
            columns["alternatives"] = [ranking[1 : count + 1] for ranking in rankings]
        if sent.is_on("notes"):  # only then, since some clients refuse a key they do not know
            columns["notes"] = [*map(_notes, by_text)]
        return columns if sent.is_list("q") else {key: only for key, (only,) in columns.items()}

    return router


def _is_html(sent: Parameters) -> bool:
    if (kind := sent.optional("format") or "text") not in ("text", "html"):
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


def _requests(sent: Parameters, pieces: Sequence[Pieces]) -> list[Request]:
    """A request for each piece. One image goes with every text, or a list has one for each."""
    urls = sent.listed("image") if sent.is_list("image") else [sent.optional("image") or ""]
    images = [from_data_url(url) if url else None for url in urls]
    if not sent.is_list("image"):
        images *= len(pieces)
    if len(images) != len(pieces):
        raise InputError(
            f"q has {len(pieces):,} texts but image has {len(images):,}. Give one for each text, "
            "with null for none."
        )
    gender, formality = sent.optional("gender"), sent.optional("formality")
    return [
        Request(text, image, gender=gender, formality=formality)
        for cut, image in zip(pieces, images, strict=True)
        for text in cut.texts
    ]


def _notes(outcomes: Sequence[Outcome]) -> list[str]:
    return list(dict.fromkeys(note for outcome in outcomes for note in outcome.notes))


def _ranked(pieces: Pieces, outcomes: Sequence[Outcome]) -> list[str]:
    """One text's distinct translations, best first. The n-th has the n-th best of each piece."""
    lists = [
        [str(hypothesis["text"]) for hypothesis in piece.details.get("nbest", ())] or [piece.text]
        for piece in outcomes
    ]
    ranks = range(max(map(len, lists), default=1))
    texts = (pieces.joined([best[min(rank, len(best) - 1)] for best in lists]) for rank in ranks)
    return list(dict.fromkeys(texts))
