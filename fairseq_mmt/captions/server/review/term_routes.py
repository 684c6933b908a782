"""The glossary's side of the page."""

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from fairseq_mmt.captions.server.review.terms import Entry
from fairseq_mmt.captions.server.review.workspace import Workspace
from fairseq_mmt.captions.server.worker import Worker


def term_routes(workspace: Workspace, worker: Worker) -> APIRouter:
    router, terms = APIRouter(prefix="/page/terms"), workspace.terms

    def changed() -> list[Entry]:
        worker.forget()  # first, so that no row is planned anew and done with the old terms
        for review in workspace.opened():
            review.plan()
        return terms.entries

    @router.get("")
    def listed() -> list[Entry]:
        return terms.entries

    @router.post("")
    def add(entry: Entry) -> list[Entry]:
        terms.add(entry)
        return changed()

    @router.post("/remove")
    def remove(entry: Entry) -> list[Entry]:
        terms.remove(entry)
        return changed()

    @router.get("/table")
    def table() -> Response:
        if not terms.path:
            raise HTTPException(404, "the glossary is empty. Add a term first.")
        return FileResponse(terms.path, filename=terms.path.name)

    return router
