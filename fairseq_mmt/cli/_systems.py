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


def add_runs(parser: argparse.ArgumentParser) -> None:
    add_systems(parser, "RUN", "a checkpoint, a run's folder, an ensemble A:B, or en-de")
    parser.add_argument("--baseline", metavar="NAME_OR_RUN", help="(default: the first)")


def named_systems(paths: Sequence[Path], named: Sequence[Sequence[str]]) -> dict[str, list[Path]]:
    """Runs by system. A bare path is named by its last part, where those are all different."""
    names = [
        os.pathsep.join(Path(member).name for member in str(p).split(os.pathsep)) for p in paths
    ]
    names = names if len(set(names)) == len(paths) else [*map(str, paths)]
    pairs = [(name, [path]) for name, path in zip(names, paths, strict=True)]
    pairs += [(name, [Path(run) for run in runs]) for name, *runs in named]
    if not pairs or not all(runs for _, runs in pairs):
        raise InputError("give at least one system: a path, or --system NAME PATH...")
    if len(dict(pairs)) < len(pairs):
        raise InputError("a system is given twice. List all runs of one after a single --system.")
    return dict(pairs)


def baseline_first(systems: dict[str, list[Path]], baseline: str | None) -> dict[str, list[Path]]:
    first = find_baseline(systems, baseline) if baseline else next(iter(systems))
    return {first: systems[first], **systems}


def find_baseline(systems: dict[str, list[Path]], baseline: str) -> str:
    """The name of the system with this name or path. A new path is put first in ``systems``."""
    if baseline in systems:
        return baseline
    for name, runs in systems.items():
        if runs == [Path(baseline)]:
            return name
    if not Path(baseline).exists():
        raise InputError(
            f"--baseline must be a path or one of {', '.join(systems)}, but is {baseline}."
        )
    others = dict(systems)
    systems.clear()
    systems.update({baseline: [Path(baseline)], **others})
    return baseline
