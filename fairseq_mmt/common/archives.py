"""Downloads an archive, and keeps some of its files under names of our own making."""

import hashlib
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from urllib.request import urlopen

from tqdm import tqdm

from fairseq_mmt.common.downloads import announce
from fairseq_mmt.common.errors import SetupError

MAX_BYTES = 2**30
_DAMAGED = (EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


@contextmanager
def fetching(title: str, url: str, fix: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, HTTPException, *_DAMAGED) as error:
        raise SetupError(f"cannot get {title} from {url} ({error}). {fix}") from None


def fetch_archive(
    title: str,
    url: str,
    place: Callable[[PurePosixPath], Path | None],
    checksum: tuple[str, str] | None = None,
) -> None:
    """``place`` says where a member goes, if anywhere. ``checksum`` is a hash and its digest."""
    with TemporaryFile() as file, urlopen(url, timeout=60) as response:
        size = int(response.headers.get("Content-Length") or 0)
        announce(f"Fetching {title}" + (f" ({size / 1e6:,.1f} MB)" if size else ""))
        digest = hashlib.new(checksum[0] if checksum else "sha256")
        with tqdm.wrapattr(response, "read", size or None, leave=False, disable=None) as stream:
            while block := stream.read(2**16):
                digest.update(block)
                if file.write(block) and file.tell() > MAX_BYTES:
                    raise ValueError("it is over 1 GiB")
        if checksum and digest.hexdigest() != checksum[1].lower():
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
    file.seek(0)
    if tarfile.is_tarfile(file):
        with tarfile.open(fileobj=file) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                yield PurePosixPath(member.name), member.size, tar.extractfile(member)
    else:
        with zipfile.ZipFile(file) as archive:
            for each in (each for each in archive.infolist() if not each.is_dir()):
                yield PurePosixPath(each.filename), each.file_size, archive.open(each)
