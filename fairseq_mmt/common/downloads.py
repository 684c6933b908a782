"""The cache of what is made or fetched on first use, and loading from huggingface.co."""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from fairseq_mmt.common.errors import CacheError, SetupError
from fairseq_mmt.common.locks import locked
from fairseq_mmt.common.replacement import (
    NO_ROOM,
    NOT_ALLOWED,
    WriteError,
    replacing,
)

_MOVE_CACHE = "Set XDG_CACHE_HOME to a folder that can be written to, and has room."
_CANNOT_STORE = (*NO_ROOM, *NOT_ALLOWED, errno.ENOTDIR)
_Loaded = TypeVar("_Loaded")


def cache_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if root == "~/.cache":
        raise CacheError(f"this user has no home folder for the cache. {_MOVE_CACHE}")
    return Path(root, "fairseq_mmt")


def announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Has ``make`` fill the folder if it is absent. Safe when two programs start together."""
    if os.path.isdir(folder):
        return folder
    try:
        with locked(folder):
            if not folder.is_dir():
                with replacing(folder) as temporary:
                    temporary.mkdir()
                    make(temporary)
    except WriteError as error:
        raise CacheError(
            f"cannot write to the cache, {folder}: {error.cause}. {_MOVE_CACHE}"
        ) from None
    return folder


def opened(folder: Path, make: Callable[[Path], None], load: Callable[[Path], _Loaded]) -> _Loaded:
    """``load(folder)``, after ``made_once``. A folder that cannot be loaded is made again."""
    made_once(folder, make)
    try:
        return load(folder)
    except (ImportError, MemoryError):  # the fault is not the folder's
        raise
    except Exception as error:  # each library fails in its own way on a damaged file
        announce(f"{folder} seems damaged ({type(error).__name__}), and is made again.")
    shutil.rmtree(folder, ignore_errors=True)
    return load(made_once(folder, make))


def from_hub(name: str, flag: str, load: Callable[[bool], _Loaded], size: str = "") -> _Loaded:
    """Calls ``load(local_files_only)``, and asks huggingface.co only for what is not at hand."""
    # Or, for weights in a .bin file, each load asks the hub to convert them, even when offline.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    try:
        try:
            with quiet_transformers(), _without_telemetry():
                return load(True)
        except Exception:  # half a download fails in many ways
            if Path(name).exists():
                raise
        announce(f"Fetching {name} from huggingface.co{size and f' ({size})'}")
        return load(False)
    except Exception as error:  # transformers passes on whatever its download raised
        raise cannot_load(name, flag, error) from None


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """Or the hub's client would call home once a day, even to load local files."""
    from huggingface_hub import constants

    usual, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = usual


def cannot_load(name: str, flag: str, error: Exception) -> SetupError:
    for cause in (error, error.__cause__, error.__context__):  # transformers wraps what it meets
        if isinstance(cause, OSError) and not os.path.exists(name) and cause.errno in _CANNOT_STORE:
            return SetupError(
                f'cannot store "{name}" ({cause}). Set HF_HOME to a folder that can be written to, '
                "and has room."
            )
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return SetupError(
        f'cannot load "{name}" ({reason}). Check {flag} and the connection to huggingface.co, '
        "or name a folder that holds the model."
    )


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hides the progress bar of loading, and its report on weights that we do not use."""
    try:
        from transformers import logging
    except ImportError:  # an install for a server has none, and fetches only the sentence encoder
        yield
        return
    verbosity, shows_progress = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shows_progress:
            logging.enable_progress_bar()
