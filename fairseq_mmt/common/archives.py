"""Downloads an archive, and keeps some of its files under names of our own making."""

import lzma
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING
from urllib.request import urlretrieve

from fairseq_mmt.common.downloads import announce
from fairseq_mmt.common.errors import SetupError

if TYPE_CHECKING:
    from requests import Response

MAX_BYTES = 2**30
_DAMAGED = (EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


@contextmanager
def fetching(title: str, url: str, fix: str) -> Iterator[None]:
    """Turns a failed download or a damaged archive into a one-line error that ends in ``fix``."""
    try:
        yield
    except (OSError, ValueError, HTTPException, *_DAMAGED) as error:
        raise SetupError(f"cannot get {title} from {url} ({error}). {fix}") from None


@contextmanager
def downloaded(url: str, checksum: str | None = None) -> Iterator[IO[bytes]]:
    """A temporary file with the content at ``url``. ``checksum`` is like "sha256:1f0c..."."""
    import pooch

    pooch.get_logger().setLevel("ERROR")
    http = pooch.HTTPDownloader(sys.stderr.isatty(), 2**16, timeout=60, hooks={"response": _check})
    downloader = (lambda _, path, __: urlretrieve(url, path)) if url.startswith("file:") else http
    with (
        TemporaryDirectory() as folder,
        open(pooch.retrieve(url, checksum, "download", folder, None, downloader), "rb") as file,
    ):
        yield file


def _check(response: "Response", **_: object) -> None:
    if int(response.headers.get("Content-Length", 0)) > MAX_BYTES:
        raise ValueError("it is over 1 GiB")
    if response.url.endswith("gz"):  # some servers call it gzip-encoded, which spoils its checksum
        response.raw.headers.discard("Content-Encoding")


def fetch_archive(
    title: str, url: str, place: Callable[[PurePosixPath], Path | None], checksum: str | None = None
) -> None:
    """Unpacks each member to the path that ``place`` gives it, or skips it if that is None."""
    announce(f"Fetching {title}")
    with downloaded(url, checksum) as file:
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
