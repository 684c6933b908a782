"""Names for the systems that are compared."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from fairseq_mmt.common.errors import InputError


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
    names = [os.pathsep.join(Path(each).name for each in str(p).split(os.pathsep)) for p in paths]
    names = names if len(set(names)) == len(paths) else [*map(str, paths)]
    pairs = [(name, [path]) for name, path in zip(names, paths, strict=True)]
    pairs += [(name, [Path(each) for each in runs]) for name, *runs in named]
    if not pairs or not all(runs for _, runs in pairs):
        raise InputError("give at least one system: a path, or --system NAME PATH...")
    if len(dict(pairs)) < len(pairs):
        raise InputError("a system is given twice. List all runs of one after a single --system.")
    return dict(pairs)


def baseline_first(args: argparse.Namespace) -> dict[str, list[Path]]:
    systems = named_systems(args.paths, args.system)
    first = find_baseline(systems, args.baseline) if args.baseline else next(iter(systems))
    return {first: systems[first], **systems}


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
