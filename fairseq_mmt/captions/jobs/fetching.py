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
    """It sends no password from ``.netrc``, since the file may be a stranger's."""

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
    """A socket's own timeout starts anew with each byte, so a thread is waited for instead."""
    result = Future[bytes | str | NotPublicError]()

    def work() -> None:
        try:
            result.set_result(_fetched(url, allowed))
        except NotPublicError as refusal:
            result.set_result(refusal)
        except (OSError, HTTPError, ValueError) as error:
            result.set_result(type(error).__name__)

    threading.Thread(target=work, daemon=True).start()
    outcome = result.result() if wait([result], SECONDS).done else _too_slow()
    if isinstance(outcome, bytes):
        return outcome
    if isinstance(outcome, NotPublicError):
        return InputError(f"{url} was not fetched: {outcome}")
    return InputError(f"{url} was not fetched ({outcome}). Check the URL, or name a saved file.")


def _too_slow() -> str:
    return f"it took over {SECONDS:g} seconds"


def _fetched(url: str, allowed: Collection[Host]) -> bytes | str:
    """The content, or why there is none."""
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
                return f"the server answered {response.status_code}"
            while block := response.raw.read1(2**16, decode_content=True):
                content += block
                if len(content) > MAX_BYTES:
                    return f"it is over {MAX_BYTES // 2**20} MiB"
                if monotonic() > deadline:
                    return _too_slow()
    return bytes(content)
