"""Who may use the server: under which names, from which web pages, and with which key."""

import hmac
import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address

from starlette.exceptions import HTTPException
from starlette.requests import Request

from fairseq_mmt.common.errors import InputError

KEY_VARIABLE = "MMT_SERVE_KEY"
_SHORTEST_KEY = 16
_MAKE_KEY = f"export {KEY_VARIABLE}=$(openssl rand -hex 16)"


@dataclass(frozen=True)
class Access:
    key: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

    @classmethod
    def of(cls, host: str, hosts: Sequence[str], origins: Sequence[str]) -> "Access":
        """``host`` is where the server listens. The key comes from the environment."""
        key = os.environ.get(KEY_VARIABLE, "").strip() or None
        if key and len(key) < _SHORTEST_KEY:
            raise InputError(
                f"{KEY_VARIABLE} must have at least {_SHORTEST_KEY} characters. Run: {_MAKE_KEY}"
            )
        if not key and (hosts or not _is_loopback(host)):
            flag = "--allow-host" if hosts else f"--host {host}"
            raise InputError(
                f"{flag} lets other machines in, so the server needs a key. Run: {_MAKE_KEY}"
            )
        for name in hosts:
            if not re.fullmatch(r"[\w.-]+", name):
                raise InputError(f"--allow-host must be like captions.example, but is {name}.")
        for origin in origins:
            if not re.fullmatch(r"[a-z][a-z+.-]*://[\w.:\[\]-]+/?", origin):
                raise InputError(
                    f"--allow-origin must be like https://shop.example, but is {origin}."
                )
        local_names = () if _is_loopback(host) else (host, socket.gethostname())
        return cls(
            key,
            tuple(name.lower() for name in (*local_names, *hosts)),
            tuple(origin.rstrip("/").lower() for origin in origins),
        )

    @property
    def cookie(self) -> tuple[str, str]:
        """The page's cookie, as name and value. It hides the key, since other ports get it too."""
        digest = hmac.new(_encoded(self.key or ""), b"page", "sha256").hexdigest()
        return f"mmt-{digest[:8]}", digest[8:]

    async def admit(self, request: Request) -> None:
        self.check(request, request.query_params.get("api_key"))

    def check(self, request: Request, key: str | None = None, if_missing: int = 401) -> None:
        """Refuses a request that has the key neither as ``key``, bearer token nor cookie."""
        name, value = self.cookie
        if not self.key or _is_same(request.cookies.get(name, ""), value):
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not (key := key or (token if scheme.lower() == "bearer" else None)):
            raise HTTPException(if_missing, "this server needs a key. Send it as api_key.")
        if not _is_same(key.strip(), self.key):
            raise HTTPException(403, f"the key is wrong. It is the server's {KEY_VARIABLE}.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _is_same(offered: str, wanted: str) -> bool:
    return hmac.compare_digest(_encoded(offered), _encoded(wanted))
