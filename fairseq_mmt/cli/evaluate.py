"""Translate and compare systems in one table. Take this for a paper.

A system is a run, the ready translator, a server or a file of translations.
"""

import argparse
import json
import shutil
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_mmt.cli import _entrants, _models, _options, _ready
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.research.experiments.plugin import load_plugin

if TYPE_CHECKING:
    from fairseq_mmt.research.experiments.comparing import ScoringPlan

_COMET_MODEL = "Unbabel/wmt22-comet-da"
_SCORES = ("bleu", "chrf", "ter", "meteor", "lta", "sense_right", "sense_wrong", "choices")
_METRICS = (*_SCORES, "contrastive", "wrong_picture")
# Keys of a record in JSON, and titles of columns.
_TAKEN = {*_METRICS, "comet", "system", "split", "runs", "details", "signatures"}
_TAKEN |= {"right sense", "wrong sense", "wrong picture", "meteor (no paraphrases)", "choice score"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA_BIN", help="or CoMMuTE's folder, with splits like en-de"
    )
    _entrants.add_entrants(parser)
    _options.add_images(parser, "the photographs for a ready translator, if they have moved")
    _models.add_probe_options(parser, with_split=False)
    _add_metrics(parser.add_argument_group("metrics"))
    group = parser.add_argument_group("the table")
    layout = "of the test sets; columns is a paper's, with the best in bold (default: %(default)s)"
    group.add_argument("--layout", choices=["rows", "columns"], default="rows", help=layout)
    group.add_argument(
        "--all-pairs", action="store_true", help="test every pair, with Holm's correction"
    )
    group.add_argument(
        "--wrong-pictures",
        action="store_true",
        help="a further row for each trained model that reads pictures, with those of other lines",
    )
    group.add_argument("--resamples", type=_options.positive, default=1000)
    group.add_argument(
        "--write-outputs", type=Path, metavar="DIR", help="write each system's translations there"
    )
    _ready.add_parts(parser)
    _options.add_format(parser)


def _add_metrics(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--metrics",
        nargs="+",
        type=str.lower,
        choices=_METRICS,
        metavar="NAME",
        help=f"only these of {', '.join(_METRICS)} (default: all that apply but ter)",
    )
    group.add_argument("--meteor-jar", type=Path, metavar="JAR", help="if it is not found")
    group.add_argument("--no-meteor", action="store_true")
    repeated = partial(group.add_argument, action="append", default=[])
    repeated("--lta", type=Path, metavar="FILE", help="may be repeated")
    group.add_argument("--comet", action="store_true", help="through the command comet-score")
    group.add_argument(
        "--comet-model", metavar="NAME", help=f"or a .ckpt file (default: {_COMET_MODEL})"
    )
    repeated(
        "--sentence-scores",
        nargs=4,
        metavar=("METRIC", "NAME", "SPLIT", "FILE"),
        help="a system's score for each sentence, one number a line; may be repeated",
    )
    repeated("--lower-is-better", metavar="METRIC", help="of such scores")
    further = "further references of a split; may be repeated"
    repeated("--references", nargs="+", metavar=("SPLIT", "FILE"), help=further)
    group.add_argument(
        "--without-own-reference",
        action="store_true",
        help="score a split that has --references against those alone",
    )


def run(args: argparse.Namespace) -> None:
    from fairseq_mmt.databin.corpora.commute import commute_folders
    from fairseq_mmt.databin.stored.databin import DataBin, is_databin

    is_pairs = not is_databin(args.data) and commute_folders(args.data)
    databin = None if is_pairs else DataBin.open(args.data)
    load_plugin(args.user_dir)
    from fairseq_mmt.research.evaluation import comparison_layout
    from fairseq_mmt.research.experiments.comparing import compare

    systems = _entrants.entrants(args)
    tests = _entrants.test_sets(args, databin, systems)
    plan = _plan(args, [system.name for system in systems])
    evaluator = _models.evaluator(args, databin, with_bleu=args.wrong_pictures) if databin else None
    comparison = compare(systems, tests, plan, evaluator, args.write_outputs)
    if args.format == "json":
        print(json.dumps(comparison.records(), indent=1))
        return
    as_columns = args.layout == "columns"
    makers = [comparison_layout.columns_table if as_columns else comparison_layout.rows_table]
    makers += [comparison_layout.pairs_table] if args.all_pairs else []
    print(*(make(comparison).render(args.format) for make in makers), sep="\n\n")


def _plan(args: argparse.Namespace, systems: Collection[str]) -> "ScoringPlan":
    from fairseq_mmt.common.precision import best_device
    from fairseq_mmt.research.experiments.comparing import ScoringPlan
    from fairseq_mmt.research.metrics.comet import Comet
    from fairseq_mmt.research.metrics.scoring import MetricChoice

    # A verdict is too wide for a paper's columns.
    left_out = {"ter", *(["wrong_picture"] if args.layout == "columns" else [])}
    shown = set(args.metrics or set(_METRICS) - left_out)
    if args.metrics and "lta" in shown and not args.lta:
        raise InputError("the metric lta needs a list of ambiguous words. Give --lta FILE.")
    has_meteor = "meteor" in shown and not args.no_meteor and (args.metrics or _finds_meteor(args))
    comet = None
    if args.comet or args.comet_model:
        comet = Comet(args.comet_model or _COMET_MODEL, best_device(args.cpu).type == "cuda")
    return ScoringPlan(
        shown,
        MetricChoice(meteor=bool(has_meteor), meteor_jar=args.meteor_jar if has_meteor else None),
        args.lta,
        _references(args),
        not args.without_own_reference,
        comet,
        _score_files(args, systems),
        args.lower_is_better,
        args.resamples,
        args.seed,
        args.all_pairs,
        args.wrong_pictures,
    )


def _references(args: argparse.Namespace) -> dict[str, list[Path]]:
    by_split: dict[str, list[Path]] = {}
    for split, *files in args.references:
        if not files:
            raise InputError(f"--references {split} needs at least one file after the split.")
        by_split.setdefault(split, []).extend(map(Path, files))
    if args.without_own_reference and not by_split:
        raise InputError("--without-own-reference leaves no reference. Give --references.")
    return by_split


def _score_files(
    args: argparse.Namespace, systems: Collection[str]
) -> dict[str, dict[str, dict[str, list[Path]]]]:
    files: dict[str, dict[str, dict[str, list[Path]]]] = {}
    is_free = set() if args.comet or args.comet_model else {"COMET", "comet"}
    for metric, name, split, file in args.sentence_scores:
        if metric.lower() in _TAKEN and metric not in is_free:
            raise InputError(f"the table has its own {metric}. Give these scores another name.")
        if name not in systems:
            raise InputError(
                f"--sentence-scores names the system {name}, but there is {', '.join(systems)}."
            )
        files.setdefault(split, {}).setdefault(metric, {}).setdefault(name, []).append(Path(file))
    for metric in set(args.lower_is_better) - {flag[0] for flag in args.sentence_scores}:
        raise InputError(f"--lower-is-better names {metric}, which no --sentence-scores gives.")
    return files


def _finds_meteor(args: argparse.Namespace) -> bool:
    from fairseq_mmt.text.meteor import find_jar

    with suppress(InputError):
        if find_jar(args.meteor_jar) and shutil.which("java"):
            return True
    warn("Meteor is left out. It needs Java, and fairseq-mmt install-meteor")
    return False
