"""Keeps a file's URLs out of the user's own networks, since the file may be a stranger's."""

import socket
from collections.abc import Collection, Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.utils import select_proxy
from urllib3.util import parse_url

from fairseq_mmt.common.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some versions of Python take these for global: protocol assignments, 6to4 and its relays,
# documentation, and the address at which Azure's machines reach their host.
_SPECIAL_RANGES = ("192.0.0.0/24", "2002::/16", "192.88.99.0/24", "3fff::/20", "168.63.129.16/32")
_SPECIAL = [ip_network(block) for block in _SPECIAL_RANGES]


class Host(NamedTuple):
    name: str
    port: int | None  # None is any port


class NotPublicError(Exception):
    """The message says which host was refused, and how to allow it."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """Whether an address is on the internet. IPv4 that is wrapped in IPv6 is judged as IPv4."""
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special


def host_names(texts: Iterable[str]) -> frozenset[Host]:
    """The hosts of ``--fetch-from``: each a name or an address, perhaps with a port, or a URL."""
    return frozenset(map(_named_host, texts))


def _named_host(text: str) -> Host:
    with suppress(ValueError):
        text = f"[{IPv6Address(text)}]"
    with suppress(ValueError):
        url = parse_url(text if "://" in text else f"http://{text}")
        if url.host and not set(url.host) & set("*, ") and url.path in (None, "/"):
            return Host(_plain_name(url.host), url.port)
    raise InputError(
        f'--fetch-from takes one host, like pictures.intranet or 10.0.0.5:8080, but is "{text}".'
    )


def _plain_name(name: str) -> str:
    return name.strip("[]").removesuffix(".")


class PublicOnly(HTTPAdapter):
    """Sends a request only to public addresses, or to one of ``allowed``. For one thread.

    Every redirect passes through it. It connects to the very address that it checked, since a
    name server may answer otherwise the second time.
    """

    def __init__(self, allowed: Collection[Host]) -> None:
        super().__init__()
        self._allowed = allowed
        self._checked_address: str | None = None

    def send(
        self, request: requests.PreparedRequest, *_: object, **options: Any
    ) -> requests.Response:
        url, self._checked_address = urlsplit(str(request.url)), None
        name, port = url.hostname or "", url.port or _DEFAULT_PORTS[url.scheme]
        if any(Host(_plain_name(name), named) in self._allowed for named in (port, None)):
            return super().send(request, **options)
        has_proxy = bool(select_proxy(url.geturl(), options["proxies"]))
        *first_tries, last_try = _public_addresses(name, port, has_proxy)
        if has_proxy:
            return super().send(request, **options)
        request = request.copy()
        request.headers["Host"] = url.netloc.rpartition("@")[2]
        for address in first_tries:
            self._checked_address = address
            with suppress(requests.ConnectionError):
                return super().send(request, **options)
        self._checked_address = last_try
        return super().send(request, **options)

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        place, tls = super().build_connection_pool_key_attributes(*arguments, **options)
        if self._checked_address is None:
            return place, tls
        return {**place, "host": self._checked_address}, {**tls, "server_hostname": place["host"]}


def _public_addresses(name: str, port: int, has_proxy: bool) -> list[str]:
    fix = f"If you trust that host, pass --fetch-from {name}."
    try:
        answers = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        if has_proxy:  # which may know the name, in a network of its own
            raise NotPublicError(f"{name} has no address that could be checked. {fix}") from None
        raise requests.ConnectionError(error) from None
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    for address in addresses:
        if not is_public(ip_address(address)):
            subject = name if address == name else f"{name} is at {address}, which"
            raise NotPublicError(f"{subject} is not a public address. {fix}")
    return addresses
