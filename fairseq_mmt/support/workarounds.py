"""Every workaround for fairseq, each with its reason."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from types import TracebackType
from typing import Any

from fairseq_mmt.support.errors import InputError

# fairseq-fixed silently drops the last batch unless its size is a multiple of this setting.
BATCH_SIZE_MULTIPLE = 1


def show_input_errors_plainly() -> None:
    """fairseq's commands catch nothing, so bad input would end in a traceback."""
    former_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        # On resuming, the trainer hides any error behind one of its own.
        ours = next((e for e in (error, error.__context__) if isinstance(e, InputError)), None)
        if ours is not None:
            print(f"error: {ours}", file=sys.stderr)
        elif isinstance(error, UnpicklingError) and "weights_only" in str(error):
            print(f"error: {UNSAFE_CHECKPOINT}", file=sys.stderr)
        else:
            former_hook(kind, error, trace)

    sys.excepthook = hook


def hide_deprecations() -> None:
    """fairseq's commands open with a screen of warnings that users can do nothing about."""
    warnings.filterwarnings("ignore", category=UserWarning, module=r"(hydra(\..*)?|sys)$")
    warnings.filterwarnings("ignore", message=r"`torch\.(cuda\.amp|jit)\.\w+.* is deprecated")
    warnings.filterwarnings("ignore", message="'pin_memory' argument is set as true")
    warnings.filterwarnings("ignore", message=r"\s*'config' is validated against ConfigStore")


def _early_stopping() -> Any:
    """The function on which fairseq-train keeps its count, or None outside training."""
    modules = (sys.modules.get(name) for name in ("fairseq_cli.train", "__main__", "__mp_main__"))
    return next(filter(None, (getattr(m, "should_stop_early", None) for m in modules)), None)


def patience_used() -> int:
    return getattr(_early_stopping(), "num_runs", 0)


def resume_patience(used: int) -> None:
    """fairseq restores the best score for checkpoints, but early stopping would start afresh."""
    from fairseq.checkpoint_utils import save_checkpoint

    stopping = _early_stopping()
    if stopping and hasattr(save_checkpoint, "best") and not hasattr(stopping, "best"):
        stopping.best, stopping.num_runs = save_checkpoint.best, used


UNSAFE_CHECKPOINT = (
    "the checkpoint is damaged, or holds Python objects, and loading those could run code. "
    "Use one that was trained with an mmt_ architecture and --task multimodal_translation."
)


@contextmanager
def quiet_import() -> Iterator[None]:
    """Importing fairseq warns of its own deprecated calls and advertises tensorboardX.

    It also turns on every library's debug messages, unless logging has a handler already.
    """
    logging.basicConfig()
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        logging.disable(logging.NOTSET)
