"""Flags and loading for the subcommands that run a trained model."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_mmt.cli._options import add_subset, add_user_dir, positive
from fairseq_mmt.experiments.plugin import load_plugin

if TYPE_CHECKING:
    from fairseq_mmt.evaluation.probes.probed_model import ProbedModel
    from fairseq_mmt.tasks.loading import Search

_SEARCH = ("beam", "lenpen", "unkpen")


def add_search(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("search (default: the run's own, or else 6, 1 and 0)")
    group.add_argument("--beam", type=positive)
    group.add_argument("--lenpen", type=float)
    group.add_argument("--unkpen", type=float)
    add_user_dir(parser)


def search_flags(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _SEARCH if (value := getattr(args, name)) is not None}


def add_probe_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", default="test", help="(default: test, or commute for pairs)")
    parser.add_argument("--link-set", metavar="NAME", help="(default: the checkpoint's)")
    parser.add_argument("--seed", type=positive, default=1, help="of the shuffles")
    parser.add_argument("--shuffles", type=positive, default=5, help="(default: %(default)s)")
    parser.add_argument("--cpu", action="store_true", help="use the CPU although there is a GPU")
    add_subset(parser)
    add_search(parser)


def search(args: argparse.Namespace, own: Mapping[str, Any]) -> "Search":
    from fairseq_mmt.tasks.loading import Search

    return Search(**{**own, **search_flags(args)})


def probed_model(args: argparse.Namespace, run: Path) -> "ProbedModel":
    from fairseq_mmt.experiments.trained import find_trained

    checkpoint, own = find_trained(run)
    load_plugin(args.user_dir)
    from fairseq_mmt.evaluation.probes.probed_model import ProbedModel

    chosen = search(args, own)
    return ProbedModel(
        checkpoint, args.data, args.split, chosen, args.link_set, args.subset, args.cpu
    )
