"""Keeps a command from writing over a file that it reads."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from fairseq_mmt.common.errors import InputError

_outputs: ContextVar[Mapping[str, Path] | None] = ContextVar("outputs", default=None)


@contextmanager
def writing_to(outputs: Mapping[str, Path]) -> Iterator[None]:
    """By their flags. With none, a command can read its own earlier output."""
    token = _outputs.set(outputs)
    try:
        yield
    finally:
        _outputs.reset(token)


def check_is_no_output(*inputs: object) -> None:
    """Each reader of users' files calls this."""
    for flag, output in (_outputs.get() or {}).items():
        for each in inputs:
            with suppress(OSError, ValueError):
                if isinstance(each, str | Path) and os.path.samefile(output, each):
                    raise InputError(
                        f"{flag} would replace {output}, which is read. Name another file."
                    )
