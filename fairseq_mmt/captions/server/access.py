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
        own = () if _is_loopback(host) else (host, socket.gethostname())
        return cls(
            key,
            tuple(name.lower() for name in (*own, *hosts)),
            tuple(origin.rstrip("/").lower() for origin in origins),
        )

    @property
    def cookie(self) -> tuple[str, str]:
        """A name and a value. Servers on other ports get it too, so it does not hold the key."""
        digest = hmac.new(_encoded(self.key or ""), b"page", "sha256").hexdigest()
        return f"mmt-{digest[:8]}", digest[8:]

    def check(self, request: Request, key: str | None = None, if_missing: int = 401) -> None:
        """The key may also be a bearer token, or the page's cookie may stand for it."""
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


def _is_same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(_encoded(given), _encoded(wanted))
