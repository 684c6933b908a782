"""Argument types and flags that several subcommands share."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from fairseq_mmt.common.printed_table import FORMATS, Table

if TYPE_CHECKING:
    from fairseq_mmt.research.metrics.scoring import MetricChoice


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, but is {text}")
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, but is {text}")
    return float(text)


def not_negative(text: str) -> float:
    if not 0 <= float(text) < 1000:
        raise argparse.ArgumentTypeError(f"must be from 0 to below 1000, but is {text}")
    return float(text)


def add_databin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA_BIN", help="made by prepare or attach")


def add_link_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--link-set", default="human", metavar="NAME", help="which links (default: %(default)s)"
    )


def add_cpu(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--cpu", action="store_true", help="use the CPU although there is a GPU")


def add_user_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user-dir", type=Path, metavar="DIR", help="a package with your method")


def add_images(parser: argparse._ActionsContainer, help_text: str) -> None:
    parser.add_argument(
        "--images", type=Path, nargs="+", action="extend", default=[], metavar="DIR", help=help_text
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    add_cpu(parser)
    parser.add_argument(
        "--autocast",
        choices=["auto", "bf16", "off"],
        help="bf16, off for fp32, or auto for the fastest that the hardware has (default: off; "
        "but extract keeps to what a data-bin has, and else runs SigLIP on a CPU in int8)",
    )


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=[*FORMATS, "json"], default="text")
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="--format json"
    )


def add_subset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--subset", type=Path, metavar="FILE", help="only these lines of the test set, from 1"
    )


def add_metrics(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("metrics beside BLEU, chrF and TER")
    group.add_argument("--meteor", action="store_true", help="from METEOR_JAR or install-meteor")
    group.add_argument("--meteor-jar", type=Path, metavar="JAR")
    group.add_argument("--meteor-norm", action="store_true", help="pass -norm to Meteor")
    group.add_argument("--lta", type=Path, metavar="FILE", help="a list of ambiguous words")
    group.add_argument(
        "--lta-form", choices=["paper", "wmt18"], help="(default: the one that goes with the list)"
    )


def metric_choice(args: argparse.Namespace, tokenize: str = "none") -> "MetricChoice":
    from fairseq_mmt.research.metrics.scoring import MetricChoice

    meteor = args.meteor, args.meteor_jar, args.meteor_norm
    return MetricChoice(tokenize, *meteor, args.lta, args.lta_form)


class Tabular(Protocol):
    def table(self) -> Table: ...


def print_result(result: Tabular, form: str) -> None:
    """As JSON, the result's fields are printed, and those of the objects in it."""
    as_json = form == "json"
    print(json.dumps(result, default=vars, indent=1) if as_json else result.table().render(form))


def add_photo_job(parser: argparse.ArgumentParser) -> None:
    """The flags of a long job over a data-bin's photographs."""
    add_images(parser, "where the photographs are, if not where prepare saw them")
    parser.add_argument("--splits", nargs="+", metavar="SPLIT", help="(default: all)")
    parser.add_argument(
        "--allow-missing-images", action="store_true", help="their sentences get no picture"
    )
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", help="share results with other data-bins through DIR"
    )
    parser.add_argument("--num-shards", type=positive, default=1, help="split over N machines")
    parser.add_argument("--shard-id", type=int, default=0, help="this machine's part, from 0")
    add_device(parser)


def add_descriptions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--descriptions",
        type=Path,
        required=True,
        metavar="PATH",
        help="a clone of Multi30K, or JSON Lines with an image, a lang and a text on each line",
    )
    parser.add_argument(
        "--entities", type=Path, metavar="ZIP_OR_DIR", help="boxes for Multi30K's English ones"
    )
