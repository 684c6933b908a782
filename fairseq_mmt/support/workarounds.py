"""Workarounds for how fairseq starts and fails. None of them changes a program that imports us."""

import logging
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from types import FrameType, TracebackType
from typing import Any

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import NO_ROOM

# fairseq-fixed silently drops the last batch unless its size is a multiple of this setting.
BATCH_SIZE_MULTIPLE = 1
UNSAFE_CHECKPOINT = (
    "the checkpoint is damaged, or holds Python objects, and loading those could run code. "
    "Use one that was trained with an mmt_ architecture and --task multimodal_translation."
)


def _command_frames() -> Iterator[FrameType]:
    for frame, _ in traceback.walk_stack(None):
        if Path(frame.f_code.co_filename).parent.name == "fairseq_cli":
            yield frame


def calling_command() -> Mapping[str, object] | None:
    """The globals of the fairseq command that has called into the plugin, if one has."""
    return next((frame.f_globals for frame in _command_frames()), None)


def command_config() -> Any:
    """That command's whole config, of which fairseq shows a task only a part."""
    return next(
        (each.f_locals["cfg"] for each in _command_frames() if "cfg" in each.f_locals), None
    )


def command_name() -> str | None:
    """Like "generate", inside one of fairseq's commands."""
    command = calling_command()
    return Path(str(command["__file__"])).stem if command else None


def tidy_fairseq_command() -> None:
    """Only inside fairseq's own commands, whose process is there to run the plugin."""
    if calling_command():
        _hide_deprecations()
        _show_input_errors_plainly()


def _show_input_errors_plainly() -> None:
    """fairseq's commands catch nothing, so bad input would end in a traceback."""
    former_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        # On resuming, the trainer hides any error behind one of its own.
        ours = next((e for e in (error, error.__context__) if isinstance(e, InputError)), None)
        if ours is not None:
            print(f"error: {ours}", file=sys.stderr)
        elif full := next(filter(_is_full_disk, (error, error.__context__)), None):
            print(f"error: {full}. Make room on the disk, and run this again.", file=sys.stderr)
        elif isinstance(error, UnpicklingError) and "weights_only" in str(error):
            print(f"error: {UNSAFE_CHECKPOINT}", file=sys.stderr)
        else:
            former_hook(kind, error, trace)

    sys.excepthook = hook


def _is_full_disk(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in NO_ROOM


def _hide_deprecations() -> None:
    """fairseq's commands open with a screen of warnings that users can do nothing about."""
    warnings.filterwarnings("ignore", category=UserWarning, module=r"(hydra(\..*)?|sys)$")
    warnings.filterwarnings("ignore", message=r"`torch\.(cuda\.amp|jit)\.\w+.* is deprecated")
    warnings.filterwarnings("ignore", message="'pin_memory' argument is set as true")
    warnings.filterwarnings("ignore", message=r"\s*'config' is validated against ConfigStore")


@contextmanager
def quiet_import() -> Iterator[None]:
    """Importing fairseq warns of its own deprecated calls and advertises tensorboardX.

    It also turns on every library's debug messages, unless logging has a handler already.
    """
    placeholder, disabled = logging.NullHandler(), logging.root.manager.disable
    logging.root.addHandler(placeholder)
    logging.disable(max(disabled, logging.INFO))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        logging.disable(disabled)
        logging.root.removeHandler(placeholder)
