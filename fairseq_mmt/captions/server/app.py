"""Puts the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from fairseq_mmt.captions.server.access import Access
from fairseq_mmt.captions.server.answers import Answer, answer_errors
from fairseq_mmt.captions.server.guard import Guard
from fairseq_mmt.captions.server.libre.routes import PATHS, libre_routes
from fairseq_mmt.captions.server.page import STATIC, page_routes
from fairseq_mmt.captions.server.review.filling import Filler
from fairseq_mmt.captions.server.review.routes import review_routes
from fairseq_mmt.captions.server.review.term_routes import term_routes
from fairseq_mmt.captions.server.review.upload_routes import upload_routes
from fairseq_mmt.captions.server.review.workspace import Workspace
from fairseq_mmt.captions.server.worker import Worker


def build_app(workspace: Workspace, access: Access) -> ASGIApp:
    """Loads the translator."""
    model = workspace.model
    worker = Worker(lambda: model.load(workspace.terms.path), model.batch_size, model.is_remote)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        filler = Filler(worker, workspace.opened)
        filler.start()
        yield
        filler.end()
        worker.close()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(lifespan=lifespan, openapi_url=None, default_response_class=Answer)
    answer_errors(app)
    app.include_router(libre_routes(model, worker, access))
    app.include_router(page_routes(model, worker, access))
    routers = [review_routes(workspace, worker), upload_routes(workspace)]
    for router in routers + [term_routes(workspace, worker)] * model.is_ready:
        app.include_router(router, dependencies=[Depends(access.admit)])
    app.mount("/static", StaticFiles(directory=STATIC))
    shared = CORSMiddleware(app, access.origins, ["GET", "POST"], ["Authorization"])
    return Guard(shared, access, PATHS)
