"""Every workaround for fairseq, each with its reason."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from types import TracebackType

from fairseq_mmt._errors import InputError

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


UNSAFE_CHECKPOINT = (
    "the checkpoint is damaged, or holds Python objects, and loading those could run code. "
    "Use one that was trained with an mmt_ architecture and --task multimodal_translation."
)


@contextmanager
def quiet_import() -> Iterator[None]:
    """Importing fairseq warns of its own deprecated calls and advertises tensorboardX."""
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        logging.disable(logging.NOTSET)
