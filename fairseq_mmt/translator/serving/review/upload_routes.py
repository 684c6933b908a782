"""Takes a review's files from the page, and the choice of how to read them."""

from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from starlette.requests import Request as WebRequest

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.translator.serving.review.contents import Contents
from fairseq_mmt.translator.serving.review.description import Choices
from fairseq_mmt.translator.serving.review.review import Review
from fairseq_mmt.translator.serving.review.uploads import Uploads
from fairseq_mmt.translator.serving.review.workspace import Workspace


def upload_routes(workspace: Workspace) -> APIRouter:
    router, uploads_in = APIRouter(prefix="/page/reviews"), cache(Uploads)

    def uploaded(key: str) -> Review:
        if not (review := workspace.review(key)).description.is_uploaded:
            raise InputError("this input was named with --input. Change it where it is.")
        return review

    Opened = Annotated[Review, Depends(uploaded)]

    @router.post("")
    def create() -> Any:
        return {"id": workspace.create()}

    @router.put("/{key}/files")
    async def receive(review: Opened, name: str, web: WebRequest) -> None:
        await uploads_in(review.uploads).receive(name, web.stream())

    @router.get("/{key}/choices")
    def offered(review: Opened) -> Any:
        return Contents.of(review.uploads)._asdict() | {"choices": review.description.choices}

    @router.put("/{key}/choices")
    def choose(review: Opened, choices: Choices) -> Any:
        contents = Contents.of(review.uploads)
        review.describe(description := contents.described(choices))
        if not choices.images and not review.has_pictures and (folder := contents.only_folder()):
            moved = description.choices.model_copy(update={"images": folder})
            review.describe(description.model_copy(update={"choices": moved}))
            if not review.has_pictures:
                review.describe(description)
        return {"problem": review.problem}

    return router
