"""Refuses what a foreign web page sends, and bodies past the limits, before any route sees them."""

import re
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairseq_mmt.captions.server import limits
from fairseq_mmt.captions.server.access import Access
from fairseq_mmt.captions.server.answers import refusal

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?")
_UPLOAD = re.compile(r"/page/reviews/\w+/files")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """Checks host, origin and size. ``shared_paths`` are open to the origins in ``access``."""

    def __init__(self, app: ASGIApp, access: Access, shared_paths: Collection[str]) -> None:
        self._app, self._access, self._shared_paths = app, access, shared_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        most = limits.FILE_BYTES if _UPLOAD.fullmatch(scope["path"]) else limits.REQUEST_BYTES
        try:
            self._check_host(headers.get("host", ""))
            self._check_origin(scope, headers)
            _check_size(int(headers.get("content-length", 0)), most)
        except HTTPException as error:
            return await refusal(error.status_code, error.detail)(scope, receive, send_with_headers)
        await self._app(scope, _counted(receive, most), send_with_headers)

    def _check_host(self, host: str) -> None:
        """Refuses an unknown host name, which a foreign page may have pointed at this machine."""
        match = _HOST.fullmatch(host.lower())
        name = (match[1] or match[2]) if match else host
        with suppress(ValueError):
            if ip_address(name).is_loopback or self._access.key:
                return
        if name not in ("localhost", *self._access.hosts):
            raise HTTPException(
                403,
                f'this server does not answer to the name "{name:.100}". Use the address that it '
                "printed, or start it with --allow-host and that name.",
            )

    def _check_origin(self, scope: Scope, headers: Headers) -> None:
        if (origin := headers.get("origin")) is not None:
            is_own = origin.partition("://")[2].lower() == headers["host"].lower()
            is_welcome = is_own or (
                origin in self._access.origins and scope["path"] in self._shared_paths
            )
        else:  # as for a foreign page's <img>. A link to our page does no harm
            is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
            is_welcome = is_own or scope["path"] in ("/", "/languages")
        if not is_welcome:
            raise HTTPException(
                403,
                f"this request comes from another web page ({origin or 'unnamed':.100}). To let "
                "that page use the API, start the server with --allow-origin and its origin.",
            )


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise HTTPException(
            413,
            f"the request is over {most // 2**20:,} MiB, which is the limit. Scale the picture "
            "down, or send less at once.",
        )


def _counted(receive: Receive, most: int) -> Receive:
    """``receive`` with a limit on the bytes, since a body in chunks states no length."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        _check_size(size, most)
        return message

    return counting
