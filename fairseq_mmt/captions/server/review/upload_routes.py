"""Takes a review's files from the page, and the choice of how to read them."""

from functools import cache
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Body, Depends
from starlette.requests import Request as WebRequest

from fairseq_mmt.captions.formats.folders import files_in
from fairseq_mmt.captions.server.review.arrivals import Reception
from fairseq_mmt.captions.server.review.contents import Contents
from fairseq_mmt.captions.server.review.description import Choices
from fairseq_mmt.captions.server.review.review import Review
from fairseq_mmt.captions.server.review.survey import columns_of, named_pictures, sheets_of
from fairseq_mmt.captions.server.review.uploads import Uploads, inside
from fairseq_mmt.captions.server.review.workspace import Workspace
from fairseq_mmt.captions.server.wording import for_the_page
from fairseq_mmt.common.errors import InputError


def upload_routes(workspace: Workspace) -> APIRouter:
    router, uploads_in = APIRouter(prefix="/page/reviews"), cache(Uploads)

    def uploaded(key: str) -> Review:
        if not (review := workspace.review(key)).description.is_uploaded:
            raise InputError("this input was not uploaded. Change it where it is.")
        return review

    Opened = Annotated[Review, Depends(uploaded)]

    @router.post("")
    def create() -> object:
        return {"id": workspace.create()}

    @router.post("/{key}/arrivals")
    def make_room(review: Opened, names: Annotated[list[str], Body()]) -> object:
        """Says where these files must go, and removes those that their folders no longer have."""
        dropped, description = [*map(inside, names)], review.description
        present = [*map(PurePosixPath, files_in(review.uploads))]
        named = named_pictures(description, review.uploads)
        arrival = Reception(present, named, description.choices).arrival(dropped)
        uploads_in(review.uploads).remove(arrival.gone)
        return {
            "places": [str(arrival.places[name]) for name in dropped],
            "choices": arrival.choices,
            "remarks": arrival.remarks,
            "question": arrival.question,
        }

    @router.get("/{key}/columns")
    def columns(review: Opened, input: str, sheet: str = "") -> object:
        path = review.uploads / inside(input)
        sheets = sheets_of(path)
        columns = columns_of(path, sheet if sheet in sheets else None)
        return {"sheets": sheets, "columns": [column._asdict() for column in columns]}

    @router.put("/{key}/files")
    async def receive(review: Opened, name: str, web: WebRequest) -> None:
        await uploads_in(review.uploads).receive(name, web.stream())

    @router.get("/{key}/choices")
    def offered(review: Opened) -> object:
        return Contents.of(review.uploads)._asdict() | {"choices": review.description.choices}

    @router.put("/{key}/choices")
    def choose(review: Opened, choices: Choices) -> object:
        contents = Contents.of(review.uploads)
        review.describe(description := contents.described(choices))
        if not choices.images and not review.has_pictures and (folder := contents.only_folder()):
            moved = description.choices.model_copy(update={"images": folder})
            review.describe(description.model_copy(update={"choices": moved}))
            if not review.has_pictures:
                review.describe(description)
        return {"problem": for_the_page(review.problem)}

    return router
