"""The cache of what is fetched on first use, and the fetching."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TypeVar
from urllib.request import urlopen

from filelock import FileLock
from tqdm import tqdm

from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.support.files import replacing

MAX_DOWNLOAD_BYTES = 2**30
_Loaded = TypeVar("_Loaded")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fairseq_mmt")


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """A folder of the cache, which is whole or absent even when two programs start together."""
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if not folder.is_dir():
                with replacing(folder) as temporary:
                    temporary.mkdir()
                    make(temporary)
    return folder


@contextmanager
def downloaded(url: str, title: str) -> Iterator[IO[bytes]]:
    """As a temporary file. Raises ``OSError``, ``HTTPException`` or ``ValueError``."""
    with TemporaryFile() as file:
        with urlopen(url, timeout=60) as response:
            size = int(response.headers.get("Content-Length") or 0)
            announce(f"Fetching {title}" + (f" ({size / 1e6:,.1f} MB)" if size else ""))
            with tqdm.wrapattr(response, "read", size or None, leave=False, disable=None) as stream:
                while block := stream.read(2**16):
                    if file.write(block) and file.tell() > MAX_DOWNLOAD_BYTES:
                        raise ValueError("it is over 1 GiB")
        file.seek(0)
        yield file


def save_member(source: IO[bytes], size: int, path: Path) -> None:
    """Of an archive, under a name that the caller has checked."""
    if size > MAX_DOWNLOAD_BYTES:
        raise ValueError("it unpacks to over 1 GiB")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as target:
        shutil.copyfileobj(source, target)


def from_hub(name: str, flag: str, load: Callable[[bool], _Loaded], size: str = "") -> _Loaded:
    """Calls ``load(local_files_only)``, and asks huggingface.co only for what is not at hand."""
    try:
        try:
            with quiet_transformers():
                return load(True)
        except Exception:  # half a download fails in many ways
            if Path(name).exists():
                raise
        announce(f"Fetching {name} from huggingface.co{size and f' ({size})'}")
        return load(False)
    except Exception as error:  # transformers passes on whatever its download raised
        raise cannot_load(name, flag, error) from None


def cannot_load(name: str, flag: str, error: Exception) -> SetupError:
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return SetupError(
        f'cannot load "{name}" ({reason}). Check {flag} and the connection to huggingface.co, '
        "or name a folder that holds the model."
    )


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Loading prints a progress bar, and a report on weights that we do not use."""
    from transformers import logging

    verbosity, shows_progress = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shows_progress:
            logging.enable_progress_bar()
