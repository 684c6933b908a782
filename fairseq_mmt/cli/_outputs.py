"""Keeps every command from writing over a file that it reads."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.replacement import REREADING

_OUTPUTS = ("output", "draw", "plot", "write_csv", "write_reference", "write_subset")


@contextmanager
def inputs_protected(args: argparse.Namespace) -> Iterator[None]:
    """A file may be named on the command line, or be found later in a folder that is."""
    given = vars(args)
    named = {f"--{name.replace('_', '-')}": given[name] for name in _OUTPUTS if given.get(name)}
    if len({os.path.realpath(path) for path in named.values()}) < len(named):
        raise InputError(f"{' and '.join(named)} must each name a file of its own.")
    guarded = {flag: path for flag, path in named.items() if path.is_file()}

    def refuse_if_output(file: object) -> None:
        for flag, path in guarded.items():
            with suppress(OSError, ValueError):
                if isinstance(file, str | Path) and path.samefile(file):
                    raise InputError(
                        f"{flag} would replace {path}, which is read. Name another file."
                    )

    def watch(event: str, arguments: tuple) -> None:
        is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_read and not REREADING.get():
            refuse_if_output(arguments[0])

    for name in given.keys() - {*_OUTPUTS, "sentence"}:
        for value in given[name] if isinstance(given[name], list) else [given[name]]:
            refuse_if_output(value)
    if guarded:
        sys.addaudithook(watch)
    try:
        yield
    finally:
        guarded.clear()  # a hook cannot be removed
