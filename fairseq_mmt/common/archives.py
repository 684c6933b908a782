"""Downloads an archive, and keeps some of its files under names of our own making."""

import lzma
import shutil
import ssl
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO, TYPE_CHECKING
from urllib.request import urlopen

from tqdm import tqdm
from tqdm.utils import CallbackIOWrapper

from fairseq_mmt.common.downloads import announce
from fairseq_mmt.common.errors import SetupError

if TYPE_CHECKING:
    from requests import Response

MAX_BYTES = 2**30
_TIMEOUT_SECONDS = 60
_DAMAGED = (EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


@contextmanager
def fetching(title: str, url: str, fix: str) -> Iterator[None]:
    """Turns a failed download or a damaged archive into a one-line error that ends in ``fix``."""
    try:
        yield
    except (OSError, ValueError, HTTPException, *_DAMAGED) as error:
        raise SetupError(f"cannot get {title} from {url} ({error}). {fix}") from None


@contextmanager
def downloaded(url: str, title: str = "", max_bytes: int = MAX_BYTES) -> Iterator[IO[bytes]]:
    """A temporary file with the content at ``url``. With a ``title``, the download is announced."""
    import pooch

    def begin(size: str | None) -> None:
        bar.total = int(size or 0)
        if title:
            announce(f"Fetching {title}" + (f" ({bar.total / 1e6:,.1f} MB)" if bar.total else ""))

    def on_response(response: "Response", **_: object) -> None:
        if response.ok and not response.is_redirect:
            # Some servers call a .tar.gz gzip-encoded. Decoded, it would fail its checksum.
            response.raw.headers.discard("Content-Encoding")
            begin(response.headers.get("Content-Length"))

    def on_write(size: int) -> None:
        bar.update(size)
        if file.tell() > max_bytes:
            raise ValueError(f"it is over {max_bytes // 2**20:,} MiB")

    bar = tqdm(unit="B", unit_scale=True, leave=False, disable=None, delay=0.5)
    with NamedTemporaryFile() as file, bar:
        target = CallbackIOWrapper(on_write, file, "write")
        if url.lower().startswith(("http:", "https:")):
            pooch.HTTPDownloader(
                chunk_size=2**16,
                timeout=_TIMEOUT_SECONDS,
                verify=ssl.get_default_verify_paths().cafile or True,  # the system's authorities
                headers={"Accept-Encoding": "identity"},
                hooks={"response": on_response},
            )(url, target, None)
        else:  # a mirror may be a file: URL, which pooch does not read
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as source:
                begin(source.headers.get("Content-Length"))
                shutil.copyfileobj(source, target)
        bar.close()
        file.seek(0)
        yield file


def fetch_archive(
    title: str,
    url: str,
    place: Callable[[PurePosixPath], Path | None],
    checksum: tuple[str, str] | None = None,
) -> None:
    """``place`` gives a member's path, or None to skip it. ``checksum`` is (algorithm, digest)."""
    import pooch

    with downloaded(url, title) as file:
        if checksum and pooch.file_hash(file.name, checksum[0]) != checksum[1].lower():
            raise ValueError("the download has another checksum than was published")
        total = 0
        for name, size, source in _files(file):
            if (total := total + size) > MAX_BYTES:
                raise ValueError("it unpacks to over 1 GiB")
            if source and ".." not in name.parts and (path := place(name)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as target:
                    shutil.copyfileobj(source, target)


def _files(file: IO[bytes]) -> Iterator[tuple[PurePosixPath, int, IO[bytes] | None]]:
    if tarfile.is_tarfile(file):
        with tarfile.open(fileobj=file) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                yield PurePosixPath(member.name), member.size, tar.extractfile(member)
    else:
        with zipfile.ZipFile(file) as archive:
            for entry in (entry for entry in archive.infolist() if not entry.is_dir()):
                yield PurePosixPath(entry.filename), entry.file_size, archive.open(entry)
