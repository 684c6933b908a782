"""Workarounds for how fairseq and spaCy start. None of them changes a program that imports us."""

import argparse
import logging
import os
import re
import sys
import traceback
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, NoReturn

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.failures import plain_words
from fairseq_mmt.common.unknown_flags import unknown_arch, unknown_flag

if TYPE_CHECKING:
    from omegaconf import DictConfig

# fairseq-fixed silently drops the last batch unless its size is a multiple of this setting.
BATCH_SIZE_MULTIPLE = 1


def _command_frames() -> Iterator[FrameType]:
    for frame, _ in traceback.walk_stack(None):
        if Path(frame.f_code.co_filename).parent.name == "fairseq_cli":
            yield frame


def calling_command() -> dict[str, object] | None:
    """The globals of the fairseq command that has called into the plugin, if one has."""
    return next((frame.f_globals for frame in _command_frames()), None)


def command_config() -> "DictConfig | None":
    """The calling command's whole config, of which fairseq shows a task only a part."""
    scopes = (frame.f_locals for frame in _command_frames())
    return next((scope["cfg"] for scope in scopes if "cfg" in scope), None)


def command_name() -> str | None:
    """The calling fairseq command's name, like "generate", or None outside one."""
    command = calling_command()
    return Path(str(command["__file__"])).stem if command else None


def tidy_fairseq_command() -> None:
    """Quietens warnings and rewords errors, but only inside one of fairseq's own commands."""
    if calling_command():
        _hide_deprecations()
        _show_input_errors_plainly()
        _explain_unknown_flags()
        if not sys.modules["torch"].cuda.is_available():
            _refuse_flags_for_gpus({word.partition("=")[0] for word in sys.argv})
        if logging.root.level == logging.DEBUG and "LOGLEVEL" not in os.environ:
            logging.root.setLevel(logging.INFO)  # importing fairseq turns on every library's


def _refuse_flags_for_gpus(flags: Collection[str]) -> None:
    if "--profile" in flags:
        raise InputError("--profile is for a GPU. On a CPU, use python -m cProfile.")
    # fairseq would start no worker at all, and end as if it had trained.
    if "--distributed-init-method" in flags and "--distributed-no-spawn" not in flags:
        raise InputError(
            "with no GPU, start each worker yourself: pass --distributed-no-spawn, its "
            "--distributed-rank, --distributed-backend gloo and --ddp-backend legacy_ddp."
        )


def _explain_unknown_flags() -> None:
    """Gives advice on an unknown flag, where argparse would print screens of usage."""
    former_error = argparse.ArgumentParser.error

    def error(parser: argparse.ArgumentParser, message: str) -> NoReturn:
        if unknown := re.match(r"unrecognized arguments:.*? (--[^\s=]+)", message):
            arch = re.search(r" (?:--arch|-a)[ =](\w+)", " ".join(sys.argv))
            known = parser._option_string_actions
            raise InputError(unknown_flag(unknown[1], known, arch and arch[1]))
        if unknown := re.match(r"argument --arch/-a: invalid choice: '(mmt\w*)'", message):
            raise InputError(unknown_arch(unknown[1], re.findall(r"mmt_\w+", message)[1:]))
        former_error(parser, message)

    argparse.ArgumentParser.error = error  # type: ignore[method-assign, assignment]


def _show_input_errors_plainly() -> None:
    """Prints bad input as one line. fairseq's commands would end in a traceback."""
    former_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if words := plain_words(error):
            print(f"error: {words}", file=sys.stderr)
        else:
            former_hook(kind, error, trace)

    sys.excepthook = hook
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints a traceback, and the hook sees nothing


def _hide_deprecations() -> None:
    """Hides the screen of warnings that fairseq opens with, which users can do nothing about."""
    warnings.filterwarnings("ignore", category=UserWarning, module=r"(hydra(\..*)?|sys)$")
    warnings.filterwarnings("ignore", message=r"`torch\.(cuda\.amp|jit)\.\w+.* is deprecated")
    warnings.filterwarnings("ignore", message="'pin_memory' argument is set as true")
    warnings.filterwarnings("ignore", message=r"\s*'config' is validated against ConfigStore")


@contextmanager
def quiet_import() -> Iterator[None]:
    """Hides the warnings and the advertisement for tensorboardX that importing fairseq prints.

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


def import_thinc_alone() -> None:
    """Imports spaCy's thinc without torch, which takes seconds and serves no default tagger.

    Only for our own commands, since thinc then stays without it.
    """
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import thinc.compat  # noqa: F401
        finally:
            del sys.modules["torch"]
