"""The one exception that users are meant to see, and the wording that messages share."""

import shlex
import sys
from collections.abc import Sequence


class InputError(Exception):
    """A file or a setting is wrong. The message names the place, the cause and the fix."""


class SetupError(InputError):
    """A network or a dictionary cannot be had. Unlike a bad row, this ends a batch at once."""


class NotPublishedError(SetupError):
    """Nobody offers such a part, so trying again would not help."""


class UpstreamError(InputError):
    """The model's server failed on one request, or took too long. The caption may be sound."""


class CacheError(SetupError, OSError):
    """The cache cannot be written to. A part that can do without it catches this."""


class JobNote(str):
    """A note that would be the same on every row, so a job prints it only once."""


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def module_command(module: str, *words: str) -> str:
    """For advice. The example scripts activate no environment, so ``python`` may be another."""
    return shlex.join([sys.executable, "-m", module, *words])


def first_few(names: Sequence[object], count: int = 3) -> str:
    shown = ", ".join(str(name) for name in names[:count])
    return f"{shown}, ..." if len(names) > count else shown


def check_line_counts(name: object, count: int, other: object, other_count: int) -> None:
    """Refuses two files that should hold one line per sentence and do not."""
    if count == other_count:
        return
    fewer, more = sorted((count, other_count))
    fix = "Each sentence needs one line, in the same order."
    if fewer and more == 5 * fewer:
        fix = (
            "That is five captions a picture where one is expected. Keep one caption a picture, "
            "or repeat the picture's line for each caption."
        )
    raise InputError(f"{name} has {count:,} lines but {other} has {other_count:,}. {fix}")
