"""Flags and loading for the subcommands that run a trained model."""

import argparse
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fairseq_mmt.cli import _ready
from fairseq_mmt.cli._options import add_cpu, add_subset, add_user_dir, not_negative, positive

if TYPE_CHECKING:
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.research.experiments.evaluator import Evaluator
    from fairseq_mmt.tasks.loading import Search

_SEARCH = ("beam", "lenpen", "unkpen", "max_len_a", "max_len_b", "quick")


def add_search(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("search (default: the run's own, or else 6, 1 and 0)")
    group.add_argument("--beam", type=positive)
    group.add_argument("--lenpen", type=float)
    group.add_argument("--unkpen", type=float)
    add_user_dir(parser)


def add_stand_ins(parser: argparse.ArgumentParser) -> None:
    for name in ("detector", "backbone", "tagger"):
        parser.add_argument(
            f"--{name}", metavar="NAME", help="a name or folder, for the model's own"
        )


def add_limits(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a source of n tokens gets at most A * n + B")
    group.add_argument("--max-len-a", type=not_negative, metavar="A", help="(default: 2)")
    group.add_argument("--max-len-b", type=positive, metavar="B", help="(default: 10)")
    parser.add_argument(
        "--quick", action="store_const", const=True, help="faster on a CPU, and not quite the same"
    )


def search_flags(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _SEARCH if (value := getattr(args, name, None)) is not None}


def add_probe_options(parser: argparse.ArgumentParser, with_split: bool = True) -> None:
    if with_split:
        parser.add_argument("--split", default="test", help="(default: test, or commute for pairs)")
    parser.add_argument("--link-set", metavar="NAME", help="(default: the checkpoint's)")
    parser.add_argument("--seed", type=positive, default=1, help="of the shuffles")
    parser.add_argument("--shuffles", type=positive, default=5, help="(default: %(default)s)")
    add_cpu(parser)
    add_subset(parser)
    add_search(parser)
    add_limits(parser)


def search(args: argparse.Namespace, run_search: Mapping[str, Any]) -> "Search":
    from fairseq_mmt.tasks.loading import Search

    return Search(**{**run_search, **search_flags(args)})


def ready_options(args: argparse.Namespace) -> dict[str, object]:
    """The ready translator's options, without ``--unkpen``, which is for the trained models."""
    return {name: value for name, value in _ready.options(args).items() if name != "unkpen"}


def evaluator(args: argparse.Namespace, databin: "DataBin", with_bleu: bool) -> "Evaluator":
    from fairseq_mmt.research.experiments.evaluator import Evaluator

    options = args.link_set, args.subset, args.cpu, ready_options(args), args.images
    return Evaluator(databin, args.shuffles, args.seed, with_bleu, search_flags(args), *options)
