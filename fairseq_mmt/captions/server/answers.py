"""The JSON that the server sends. Every failure is ``{"error": "what is wrong, and the fix"}``."""

import json
from collections.abc import Mapping

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from fairseq_mmt.captions.server.wording import for_the_page
from fairseq_mmt.common.errors import InputError, SetupError, UpstreamError


class Answer(JSONResponse):
    def render(self, content: object) -> bytes:
        """JSON in UTF-8, with half a surrogate pair, as from a damaged file, as an escape."""
        text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Answer:
    return Answer({"error": message}, status, headers)


def answer_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ClientDisconnect, InputError, OSError):
        app.add_exception_handler(kind, _answer)
    app.add_exception_handler(Exception, _answer)  # which is logged too, with its traceback


async def _answer(request: Request, error: Exception) -> Answer:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return refusal(400, f"{fault['loc'][-1]}: {fault['msg']}.")
    if isinstance(error, ClientDisconnect):
        return refusal(400, "the request was broken off.")
    if isinstance(error, InputError | OSError):
        message = for_the_page(str(error)) if request.url.path.startswith("/page/") else str(error)
        status = 500 if isinstance(error, SetupError | OSError) else 400
        return refusal(502 if isinstance(error, UpstreamError) else status, message)
    return refusal(500, "the server failed. Its terminal says why.")
