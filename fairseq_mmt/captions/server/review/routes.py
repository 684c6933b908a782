"""What the Review half of the page asks for. A request names a review and a row, never a path."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Body, Depends
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request as WebRequest
from starlette.responses import FileResponse, Response

from fairseq_mmt.captions.server.answers import Answer
from fairseq_mmt.captions.server.page import translated_view
from fairseq_mmt.captions.server.pictures import LARGE, SMALL, picture_response
from fairseq_mmt.captions.server.review.download import write_result
from fairseq_mmt.captions.server.review.reading import stamp
from fairseq_mmt.captions.server.review.review import Change, Review
from fairseq_mmt.captions.server.review.workspace import Workspace
from fairseq_mmt.captions.server.worker import Worker
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.temporaries import remove, temporary_name


def review_routes(workspace: Workspace, worker: Worker) -> APIRouter:
    router = APIRouter(prefix="/page/reviews")
    Opened = Annotated[Review, Depends(workspace.review)]  # type: ignore[valid-type]

    @router.get("")
    def listed() -> object:
        return workspace.listed()

    @router.delete("/{key}")
    def delete(key: str) -> None:
        workspace.delete(key)

    @router.get("/{key}")
    def state(review: Opened, epoch: str = "", since: int = 0, look: bool = False) -> Response:
        """With ``look``, which a page sends as it comes into view, the input is checked first."""
        if look:
            review.refresh()
        return Answer(review.state(epoch, since))

    @router.post("/{key}/retry")
    def retry(review: Opened) -> None:
        review.describe(review.description)

    @router.put("/{key}/rows/{row}")
    def edit(review: Opened, row: str, change: Change) -> Response:
        is_stored, view = review.edit(row, change)
        return Answer(view, 200 if is_stored else 409)

    @router.get("/{key}/rows/{row}/picture")
    async def picture(review: Opened, row: str, of: str, large: bool = False) -> Response:
        path = (await run_in_threadpool(review.row, row)).caption.picture
        if not path or not of or stamp(path) != of:  # the row's translation is of the earlier one
            await run_in_threadpool(review.refresh)
            raise HTTPException(404, "the picture has changed. Reload the page.")
        response = await picture_response(path, LARGE if large else SMALL)
        response.headers["Cache-Control"] = "private, max-age=604800, immutable"
        return response

    @router.get("/{key}/rows/{row}/senses")
    def senses(review: Opened, row: str) -> object:
        return review.row(row).made.get("ambiguous", [])

    @router.post("/{key}/rows/{row}/senses")
    async def with_senses(
        review: Opened, row: str, terms: Annotated[dict[int, str], Body()], web: WebRequest
    ) -> object:
        caption = (await run_in_threadpool(review.row, row)).caption
        if caption.request is None:
            raise InputError(caption.error)
        return await translated_view(worker, replace(caption.request, terms=terms), web)

    @router.get("/{key}/result")
    def result(review: Opened, replace: bool = False) -> Response:
        (folder := temporary_name(workspace.folder / "result")).mkdir()
        try:
            path = write_result(review, folder, workspace.model.target_lang, replace)
        except BaseException:
            remove(folder)
            raise
        return FileResponse(path, filename=path.name, background=BackgroundTask(remove, folder))

    return router
