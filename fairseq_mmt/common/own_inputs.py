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
    """Declares the command's output files, by flag. With none, it may read its earlier output."""
    token = _outputs.set(outputs)
    try:
        yield
    finally:
        _outputs.reset(token)


def check_is_no_output(*inputs: object) -> None:
    """Refuses a path that is also a declared output. Each reader of users' files calls this."""
    for flag, output in (_outputs.get() or {}).items():
        for path in inputs:
            with suppress(OSError, ValueError):
                if isinstance(path, str | Path) and os.path.samefile(output, path):
                    raise InputError(
                        f"{flag} would replace {output}, which is read. Name another file."
                    )
