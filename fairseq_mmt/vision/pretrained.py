"""Loads published networks by name, and says in one line why that failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn

from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.support.files import fingerprint


def cannot_load(name: str, flag: str, error: Exception) -> SetupError:
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return SetupError(
        f'cannot load "{name}" ({reason}). Check {flag} and the connection to huggingface.co, '
        "or name a folder that holds the model."
    )


def load_pretrained(auto_class: str, name: str, flag: str) -> Any:
    """Through one of transformers' Auto classes. Code that comes with a model is never run."""
    import transformers

    try:
        with _quiet_transformers():
            return getattr(transformers, auto_class).from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # transformers passes on whatever its download raised
        raise cannot_load(name, flag, error) from None


@contextmanager
def _quiet_transformers() -> Iterator[None]:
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


def weights_fingerprint(network: nn.Module) -> str:
    weights = network.state_dict().values()
    return fingerprint(*(tensor.float().cpu().numpy().tobytes() for tensor in weights))
