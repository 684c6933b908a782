"""The keywords of ``Translator.load``, which are also the flags of ``translate``.

Their order is part of a job's fingerprint, so a job would not resume if they were reordered.
"""

import math
import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import TypedDict

from fairseq_mmt.common.errors import InputError

MAX_BEAM = 1000
_Name = str | os.PathLike[str]


class ReadyOptions(TypedDict, total=False):
    """Those that only a ready translator takes."""

    text_model: _Name | None
    image_text_model: _Name | None
    similarity_model: _Name | None
    dictionary: _Name | Sequence[_Name] | None
    wordnet: _Name | None
    glossary: _Name | None
    guess_gender: bool
    keep: str | Sequence[str] | None
    gender: str | None
    formality: str | None
    server: str | None
    server_requests: int | None
    server_timeout: float | None
    explain: bool


class LoadOptions(ReadyOptions, total=False):
    """Each one that is not None replaces the model's own setting."""

    detector: str | None
    tagger: str | None
    backbone: str | None
    beam: int | None
    lenpen: float | None
    unkpen: float | None
    cpu: bool


def checked_options(options: Mapping[str, object]) -> dict[str, object]:
    """Leaves out those that are None. Refuses an unknown name, and a bad setting of the search."""
    if unknown := options.keys() - LoadOptions.__annotations__:
        names = ", ".join(sorted(LoadOptions.__annotations__))
        raise InputError(f'there is no option "{min(unknown)}". The options are {names}.')
    stated = {name: value for name, value in options.items() if value is not None}
    check_count("beam", stated.get("beam", 1), MAX_BEAM)
    for name in ("lenpen", "unkpen"):
        if not isinstance(penalty := stated.get(name, 0), Real) or math.isnan(penalty):
            raise InputError(f"{name} must be a number, but is {penalty!r}.")
    return stated


def check_count(name: str, value: object, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < 1 or (most and int(value) > most):
        span = f"from 1 to {most:,}" if most else "from 1"
        raise InputError(f"{name} must be a whole number {span}, but is {value!r:.60}.")


def flag_of(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def usual_batch_size(is_local_engine: bool) -> int:
    """The local engine sorts a batch by length, and pays for each further attempt once a batch."""
    return 128 if is_local_engine else 32
