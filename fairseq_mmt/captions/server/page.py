"""The page's own files, and what its Try half asks for."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends
from pydantic import BaseModel
from starlette.requests import Request as WebRequest
from starlette.responses import FileResponse, Response

from fairseq_mmt.captions.requests import Request
from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.access import Access
from fairseq_mmt.captions.server.libre.languages import language_name
from fairseq_mmt.captions.server.model import ServedModel
from fairseq_mmt.captions.server.pictures import LARGE, from_data_url, named, picture_response
from fairseq_mmt.captions.server.views import View, reworded, view_of
from fairseq_mmt.captions.server.worker import Worker
from fairseq_mmt.common.errors import InputError

STATIC = Path(__file__).with_name("static")


class Trial(BaseModel):
    caption: str
    image: str | None = None
    terms: dict[int, str] = {}


async def translated_view(worker: Worker, request: Request, web: WebRequest) -> View:
    (outcome,) = await worker.translated([request], web.is_disconnected)
    if outcome.error:
        raise InputError(outcome.error)
    return reworded(view_of(outcome))


def page_routes(model: ServedModel, worker: Worker, access: Access) -> APIRouter:
    router, keyed = APIRouter(), [Depends(access.admit)]

    @router.get("/")
    async def index() -> Response:
        return FileResponse(STATIC / "index.html")

    @router.post("/page/sign-in")
    async def sign_in(web: WebRequest, key: Annotated[str, Body(embed=True)]) -> Response:
        access.check(web, key)
        response = Response(status_code=204)
        # With no path, the browser takes /page, under whatever prefix a proxy has put it.
        response.set_cookie(*access.cookie, path=None, httponly=True, samesite="strict")
        return response

    @router.get("/page/about", dependencies=keyed)
    async def about() -> object:
        return {
            "source": {"code": model.source_lang, "name": language_name(model.source_lang)},
            "target": {"code": model.target_lang, "name": language_name(model.target_lang)},
            "has_glossary": model.is_ready,
            "picture_bytes": limits.PICTURE_BYTES,
            "file_bytes": limits.FILE_BYTES,
            "review_bytes": limits.REVIEW_BYTES,
            "review_files": limits.REVIEW_FILES,
        }

    @router.post("/page/preview", dependencies=keyed)
    async def preview(web: WebRequest) -> Response:
        return await picture_response(named(await web.body()), LARGE)

    @router.post("/page/try", dependencies=keyed)
    async def try_caption(web: WebRequest, trial: Trial) -> object:
        image = from_data_url(trial.image) if trial.image else None
        request = Request(trial.caption, image, terms=trial.terms or None)
        return await translated_view(worker, request, web)

    return router
