"""Fetches the pictures that a file names by URL, within limits of size and time."""

import threading
from collections.abc import Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from time import monotonic

import requests
from urllib3.exceptions import HTTPError

from fairseq_mmt.captions.jobs.public_hosts import Host, NotPublicError, PublicOnly, host_names
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.versions import __version__

MAX_BYTES = 32 * 2**20
SECONDS = 30.0
MAX_REDIRECTS = 5
_SIDE_BY_SIDE = 4


class _Session(requests.Session):
    """A session that sends no password from ``.netrc``, as the URLs may be a stranger's."""

    def rebuild_auth(self, prepared_request: object, response: object) -> None:
        pass


def fetch_all(
    urls: Iterable[str], allowed_hosts: Iterable[str] = ()
) -> dict[str, bytes | InputError]:
    """Each URL's content, or its error. A host that is not public must be in ``allowed_hosts``."""
    distinct, fetch = list(dict.fromkeys(urls)), partial(_in_time, host_names(allowed_hosts))
    with ThreadPoolExecutor(_SIDE_BY_SIDE) as pool:
        return dict(zip(distinct, pool.map(fetch, distinct), strict=True))


def _in_time(allowed: Collection[Host], url: str) -> bytes | InputError:
    """Fetches in a thread and waits for that, as a socket's timeout restarts with each byte."""
    result = Future[bytes | InputError]()

    def work() -> None:
        try:
            result.set_result(_fetched(url, allowed))
        except NotPublicError as refusal:
            result.set_result(InputError(f"{url} was not fetched: {refusal}"))
        except (OSError, HTTPError, ValueError) as error:
            result.set_result(_failure(url, type(error).__name__))

    threading.Thread(target=work, daemon=True).start()
    return result.result() if wait([result], SECONDS).done else _failure(url)


def _failure(url: str, reason: str = "") -> InputError:
    reason = reason or f"it took over {SECONDS:g} seconds"
    return InputError(f"{url} was not fetched ({reason}). Check the URL, or name a saved file.")


def _fetched(url: str, allowed: Collection[Host]) -> bytes | InputError:
    deadline, content = monotonic() + SECONDS, bytearray()
    with _Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, PublicOnly(allowed))
        session.max_redirects, session.auth = MAX_REDIRECTS, lambda request: request
        session.headers["User-Agent"] = f"fairseq-mmt/{__version__}"
        # Or requests would read a redirect's body, whatever its size.
        session.hooks["response"].append(lambda r, **_: r.close() if r.is_redirect else None)
        with session.get(url, stream=True, timeout=2 * SECONDS) as response:
            if not response.ok:
                return _failure(url, f"the server answered {response.status_code}")
            while block := response.raw.read1(2**16, decode_content=True):
                content += block
                if len(content) > MAX_BYTES:
                    return _failure(url, f"it is over {MAX_BYTES // 2**20} MiB")
                if monotonic() > deadline:
                    return _failure(url)
    return bytes(content)
