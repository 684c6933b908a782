"""Names for the systems that are compared."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from fairseq_mmt.support.errors import InputError


def add_systems(parser: argparse.ArgumentParser, metavar: str, help_text: str) -> None:
    parser.add_argument("paths", type=Path, nargs="*", metavar=metavar, help=help_text)
    parser.add_argument(
        "--system",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", metavar),
        help="a system by name, with one run for each seed; may be repeated",
    )


def named_systems(paths: Sequence[Path], named: Sequence[Sequence[str]]) -> dict[str, list[Path]]:
    """A path goes by its last part where that is enough to tell them apart."""
    distinct = len({path.name for path in paths}) == len(paths)
    pairs = [(path.name if distinct else str(path), [path]) for path in paths]
    pairs += [(name, [Path(each) for each in runs]) for name, *runs in named]
    if not pairs or not all(runs for _, runs in pairs):
        raise InputError("give at least one system: a path, or --system NAME PATH...")
    if len(dict(pairs)) < len(pairs):
        raise InputError("a system is given twice. List all runs of one after a single --system.")
    return dict(pairs)


def find_baseline(systems: dict[str, list[Path]], given: str) -> str:
    """By its name or its path. A path that is no system yet becomes the first."""
    if given in systems:
        return given
    for name, runs in systems.items():
        if runs == [Path(given)]:
            return name
    if not Path(given).exists():
        raise InputError(
            f"--baseline must be a path or one of {', '.join(systems)}, but is {given}."
        )
    others = dict(systems)
    systems.clear()
    systems.update({given: [Path(given)], **others})
    return given
